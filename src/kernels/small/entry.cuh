// The entry points of the small kernels.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/small/layout.hpp"

EINLOOM_LAYOUT_CONSTANT(SmallLayout)

#ifdef EINLOOM_ENTRY_SMALL_COPY
#include "kernels/small/copy_kernel.cuh"
#else
#include "kernels/small/sum_kernel.cuh"
#endif

namespace einloom::kernels {

constexpr SmallVariant kVariant = {ElementType{spec::input}, ElementType{spec::sum}, spec::rows,
                                   spec::columns};

EINLOOM_KERNEL(kMostSmallThreads, small_blocks_per_sm(kVariant))
(const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(SmallLayout)) {
#ifdef EINLOOM_ENTRY_SMALL_COPY
  run_small_copy<kVariant.sum>(kLayout, arguments);
#else
  SmallSumKernel<kVariant>(kLayout, arguments).run();
#endif
}

}  // namespace einloom::kernels
