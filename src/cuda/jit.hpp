// JIT kernels, from the disk cache or from the compiler. This header needs no CUDA toolkit.
#pragma once

#include <string>

#include "planner/gpu_program.hpp"

namespace einloom::detail::cuda {

// Of the step's main kernel.
std::string specialized_source(const GpuStep& step);

// Machine code, or PTX for a card of a later architecture. NVRTC is loaded only to compile.
std::string jit_image(const std::string& source, int arch, bool ptx);

// Compiles the program's JIT kernels into the disk cache. It needs no GPU.
void precompile(const GpuProgram& program, int arch);

}  // namespace einloom::detail::cuda
