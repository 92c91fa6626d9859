// Replaces the files of this folder that need a CUDA toolkit, in a build with none.
#include "cuda/gpu.hpp"
#include "cuda/jit.hpp"
#include "cuda/profiler_range.hpp"
#include "support/fail.hpp"

namespace einloom::detail::cuda {

const Gpu& open_gpu(int /*ordinal*/) {
  fail(Status::NotSupported, "this build of einloom has no CUDA support");
}

void precompile(const GpuProgram& /*program*/, int /*arch*/) {
  fail(Status::NotSupported, "this build of einloom has no CUDA support");
}

ProfilerRange::ProfilerRange(const char* /*name*/) {}
ProfilerRange::~ProfilerRange() = default;

}  // namespace einloom::detail::cuda
