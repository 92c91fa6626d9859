// The entry point of the finish kernel.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/common/finish_kernel.cuh"

namespace einloom::kernels {

EINLOOM_KERNEL(kFinishThreads, 4)
(const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(FinishLayout)) {
  run_finish_kernel<FinishVariant{ElementType{spec::sum}, ElementType{spec::d}}>(kLayout,
                                                                                 arguments);
}

}  // namespace einloom::kernels
