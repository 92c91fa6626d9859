// Every instruction that the kernels use beyond plain C++. A host build declares its own versions
// of these functions before it includes a kernel.
#pragma once

#ifdef __CUDACC_RTC__
#include "ptx/atomics.cuh"
#include "ptx/hopper.cuh"
#include "ptx/memory.cuh"
#include "ptx/mma.cuh"
#include "ptx/scalar.cuh"
#include "ptx/sync.cuh"
#endif
