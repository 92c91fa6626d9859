// JIT kernels, from the disk cache or from the compiler. This header needs no CUDA toolkit.
#pragma once

#include <string>

#include "launch/program.hpp"

namespace einloom::detail::cuda {

// Machine code, or PTX for a card of a later architecture. NVRTC is loaded only to compile.
std::string jit_image(const KernelSpec& spec, int arch, bool ptx);

// Compiles the program's JIT kernels into the disk cache. It needs no GPU.
void precompile(const GpuProgram& program, int arch);

}  // namespace einloom::detail::cuda
