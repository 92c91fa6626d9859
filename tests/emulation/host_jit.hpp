// Compiles JIT kernels for the host, from the very source that NVRTC gets. Each takes seconds.
#pragma once

#include "emulation/host_launcher.hpp"

namespace einloom::emulation {

// Starts to compile the program's JIT kernels, each once in a process.
void start_compiling(const detail::GpuProgram& program);

// A KernelOf for a program that start_compiling() has had.
Runnable exact_kernel(const detail::KernelSpec& spec);

}  // namespace einloom::emulation
