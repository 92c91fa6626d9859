// The kernels of the sliced family, in the order in which they run.
#pragma once

#include "rebuild_kernel.cuh"
#include "split_kernel.cuh"
#include "survey_kernel.cuh"

namespace einloom::kernels {

template <Variant V>
EINLOOM_DEVICE void run_sliced_kernel([[maybe_unused]] const SliceLayout& layout,
                                      [[maybe_unused]] const Arguments& arguments) {
  if constexpr (V.engine == Engine::Survey) {
    run_survey_kernel<V>(layout, arguments);
  } else if constexpr (V.engine == Engine::Tally) {
    run_tally_kernel<V>(layout, arguments);
  } else if constexpr (V.engine == Engine::Split) {
    SplitKernel<V>(layout, arguments).run();
  }
}

template <Variant V>
EINLOOM_DEVICE void run_sliced_kernel([[maybe_unused]] const ProductLayout& layout,
                                      [[maybe_unused]] const Arguments& arguments) {
  if constexpr (multiplies_panels(V.engine)) {
    ProductKernel<V>(layout, arguments).run();
  } else if constexpr (V.engine == Engine::Rebuild) {
    RebuildKernel<V>(layout, arguments).run();
  }
}

}  // namespace einloom::kernels
