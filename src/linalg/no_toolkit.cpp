// Replaces cuda_device.cpp in a build with no CUDA toolkit.
#include "linalg/device.hpp"
#include "support/fail.hpp"

namespace einloom::detail::linalg {

std::unique_ptr<Device> open_device(Work& /*work*/) {
  fail(Status::NotSupported, "this build of einloom has no CUDA support");
}

}  // namespace einloom::detail::linalg
