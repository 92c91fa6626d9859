// The entry points of the ragged kernels.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/ragged/list_kernel.cuh"
#include "kernels/ragged/product_kernel.cuh"

namespace einloom::kernels {

#ifdef EINLOOM_ENTRY_RAGGED_PRODUCT
constexpr RaggedVariant kVariant = {ElementType{spec::type}, spec::is_large != 0,
                                    spec::uses_tensor_cores != 0};

EINLOOM_KERNEL(kVariant.threads(), kVariant.blocks_per_sm())
(const __grid_constant__ RaggedArguments arguments) {
  RaggedProductKernel<kVariant>(arguments).run();
}
#else
EINLOOM_KERNEL(kListWarps* kWarpSize, ElementType{spec::type} == ElementType::C128 ? 4 : 5)
(const __grid_constant__ RaggedArguments arguments) {
  RaggedListKernel<ElementType{spec::type}>(arguments).run();
}
#endif

}  // namespace einloom::kernels
