// The entry point of the fused kernel.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/fused/layout.hpp"

EINLOOM_LAYOUT_CONSTANT(FusedLayout)

#include "kernels/fused/fused_kernel.cuh"

namespace einloom::kernels {

constexpr FusedVariant kVariant = {ElementType{spec::type}, spec::holds_sums};

EINLOOM_KERNEL(most_fused_threads(kVariant), 1)
(const __grid_constant__ Arguments arguments,
 const __grid_constant__ MoreInputs more EINLOOM_LAYOUT_PARAMETER(FusedLayout)) {
  FusedKernel<kVariant>(kLayout, arguments, more).run();
}

}  // namespace einloom::kernels
