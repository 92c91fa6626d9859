// The entry point of the chain kernel.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/pedantic/chain_kernel.cuh"

namespace einloom::kernels {

EINLOOM_KERNEL(kChainThreads, 4)
(const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(ChainLayout)) {
  ChainKernel<ElementType{spec::sum}>(kLayout, arguments).run();
}

}  // namespace einloom::kernels
