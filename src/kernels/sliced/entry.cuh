// The entry points of the sliced family, one for each layout.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/sliced/sliced_kernels.cuh"

namespace einloom::kernels {

#ifdef EINLOOM_ENTRY_SLICE
using Layout = SliceLayout;
#elif defined(EINLOOM_ENTRY_REBUILD)
using Layout = RebuildLayout;
#else
using Layout = ProductLayout;
#endif

constexpr SlicedVariant kVariant = {
    SlicedKernel{spec::kernel},
    ElementType{spec::real},
    {spec::warps_m, spec::warps_n, spec::fragments_m, spec::fragments_n, spec::blocks_per_sm},
    Slicing{spec::slicing}};

EINLOOM_KERNEL(sliced_threads(kVariant), spec::blocks_per_sm)
(const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(Layout)) {
  run_sliced_kernel<kVariant>(kLayout, arguments);
}

}  // namespace einloom::kernels
