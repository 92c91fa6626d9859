// Every instruction that the kernels use beyond plain C++. A host build declares its own versions
// of these functions before it includes a kernel.
#pragma once

#ifdef __CUDACC_RTC__
#include "kernels/ptx/atomics.cuh"
#include "kernels/ptx/hopper.cuh"
#include "kernels/ptx/memory.cuh"
#include "kernels/ptx/mma.cuh"
#include "kernels/ptx/scalar.cuh"
#include "kernels/ptx/sync.cuh"
#endif
