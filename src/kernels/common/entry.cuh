// What the families' entry points share. A kernel's source defines EINLOOM_ENTRY_<its entry>, its
// compile-time arguments in the namespace `spec`, and for a JIT build EINLOOM_SPECIALIZED and
// `spec::layout`, and EINLOOM_OPEN_SIZES if that lacks the sizes. It then includes its family's
// entry.cuh.
#pragma once

#define EINLOOM_KERNEL(threads, blocks_per_sm) \
  extern "C" __global__ void __launch_bounds__(threads, blocks_per_sm) einloom_kernel

// Either way the layout is `kLayout`. A constant one must be defined before the kernel's code.
#ifdef EINLOOM_SPECIALIZED
#define EINLOOM_LAYOUT_CONSTANT(Layout)                                           \
  namespace einloom::kernels {                                                    \
  __device__ constexpr Layout kLayout = __builtin_bit_cast(Layout, spec::layout); \
  }
#define EINLOOM_LAYOUT_PARAMETER(Layout)
#else
#define EINLOOM_LAYOUT_CONSTANT(Layout)
#define EINLOOM_LAYOUT_PARAMETER(Layout) , const __grid_constant__ Layout kLayout
#endif
