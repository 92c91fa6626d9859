// The entry point of the integer kernel.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/integer/integer_kernel.cuh"

namespace einloom::kernels {

EINLOOM_KERNEL(kIntegerThreads, 2)
(const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(IntegerLayout)) {
  IntegerKernel<ElementType{spec::sum}>(kLayout, arguments).run();
}

}  // namespace einloom::kernels
