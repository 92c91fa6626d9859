// The kernels of the sliced family, in the order in which they run.
#pragma once

#include "kernels/sliced/rebuild_kernel.cuh"
#include "kernels/sliced/slice_kernel.cuh"
#include "kernels/sliced/survey_kernel.cuh"
#include "kernels/sliced/tally_kernel.cuh"

namespace einloom::kernels {

template <SlicedVariant V>
EINLOOM_DEVICE void run_sliced_kernel([[maybe_unused]] const SliceLayout& layout,
                                      [[maybe_unused]] const Arguments& arguments) {
  if constexpr (V.kernel == SlicedKernel::Survey) {
    run_survey_kernel<V>(layout, arguments);
  } else if constexpr (V.kernel == SlicedKernel::Tally) {
    run_tally_kernel<V>(layout, arguments);
  } else if constexpr (V.kernel == SlicedKernel::Slice) {
    SliceKernel<V>(layout, arguments).run();
  }
}

template <SlicedVariant V>
EINLOOM_DEVICE void run_sliced_kernel([[maybe_unused]] const ProductLayout& layout,
                                      [[maybe_unused]] const Arguments& arguments) {
  if constexpr (multiplies_panels(V.kernel)) {
    ProductKernel<V>(layout, arguments).run();
  }
}

template <SlicedVariant V>
EINLOOM_DEVICE void run_sliced_kernel(const RebuildLayout& layout, const Arguments& arguments) {
  RebuildKernel<V>(layout, arguments).run();
}

}  // namespace einloom::kernels
