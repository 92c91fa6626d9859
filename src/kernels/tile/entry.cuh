// The entry point of the tile kernel.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/tile/layout.hpp"

EINLOOM_LAYOUT_CONSTANT(TileLayout)

#include "kernels/tile/tile_kernel.cuh"

namespace einloom::kernels {

constexpr TileVariant kVariant = {Engine{spec::engine},
                                  ElementType{spec::a},
                                  ElementType{spec::b},
                                  ElementType{spec::d},
                                  {spec::warps_m, spec::warps_n, spec::fragments_m,
                                   spec::fragments_n, spec::blocks_per_sm, spec::store_warps}};

#ifdef EINLOOM_OPEN_SIZES
EINLOOM_KERNEL(kVariant.shape.threads(), spec::blocks_per_sm)
(const __grid_constant__ Arguments arguments, const __grid_constant__ TensorMaps maps,
 const __grid_constant__ TileLayout given) {
  run_tile_kernel<kVariant>(with_sizes(kLayout, given), arguments, &maps);
}
#else
EINLOOM_KERNEL(kVariant.shape.threads(), spec::blocks_per_sm)
(const __grid_constant__ Arguments arguments,
 const __grid_constant__ TensorMaps maps EINLOOM_LAYOUT_PARAMETER(TileLayout)) {
  run_tile_kernel<kVariant>(kLayout, arguments, &maps);
}
#endif

}  // namespace einloom::kernels
