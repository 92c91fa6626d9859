// The entry point of the coupling kernel.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/coupling/layout.hpp"

EINLOOM_LAYOUT_CONSTANT(CouplingLayout)

#include "kernels/coupling/coupling_kernel.cuh"

namespace einloom::kernels {

EINLOOM_KERNEL(kMostCouplingWarps* kCouplingRows, kCouplingWarpsPerSm / kMostCouplingWarps)
(const __grid_constant__ Arguments arguments,
 const __grid_constant__ CoupledInputs more EINLOOM_LAYOUT_PARAMETER(CouplingLayout)) {
  CouplingKernel<ElementType{spec::type}>(kLayout, arguments, more).run();
}

}  // namespace einloom::kernels
