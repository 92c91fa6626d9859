#pragma once

#include "cuda/gpu.hpp"

namespace einloom::detail::cuda {

// For what open_gpu() has returned.
std::unique_ptr<LoadedProgram> make_launcher(const Gpu& gpu, GpuProgram program, int arch);

}  // namespace einloom::detail::cuda
