// Stands in for the rest of this folder in a build with no CUDA toolkit.
#include "cuda/gpu.hpp"
#include "support/fail.hpp"

namespace einloom::detail::cuda {

const Gpu& open_gpu(int /*ordinal*/) {
  fail(Status::NotSupported, "this build of einloom has no CUDA support");
}

}  // namespace einloom::detail::cuda
