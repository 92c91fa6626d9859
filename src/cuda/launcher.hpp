#pragma once

#include "cuda/gpu.hpp"
#include "cuda/loaded_kernels.hpp"

namespace einloom::detail::cuda {

struct LaunchTarget {
  CUcontext context;
  int ordinal;
  bool reaches_all_host_memory;
};

// Call with the target's context current.
std::unique_ptr<LoadedProgram> make_launcher(const LaunchTarget& target, LoadedKernels& kernels,
                                             GpuProgram program, int arch);

}  // namespace einloom::detail::cuda
