// Which sums of a tile a math thread holds. All engines share the layout of mma.sync.
#pragma once

#include "kernels/common/elements.cuh"
#include "kernels/common/tile_shape.hpp"
#include "kernels/ptx/ptx.cuh"

namespace einloom::kernels {

template <TileShape Shape>
struct MathThread {
  u32 warp;
  u32 lane;

  EINLOOM_DEVICE MathThread recomputed() const {
    return {ptx::opaque(warp) % Shape.math_warps(), ptx::opaque(lane) % kWarpSize};
  }

  EINLOOM_DEVICE u32 index() const { return warp * kWarpSize + lane; }
  EINLOOM_DEVICE u32 group() const { return lane / 4; }
  EINLOOM_DEVICE u32 member() const { return lane % 4; }

  // Warps take turns along the rows, which is how wgmma deals 64 rows to a warpgroup.
  EINLOOM_DEVICE u32 first_row(u32 fragment) const {
    return (fragment * Shape.warps_m + warp % Shape.warps_m) * kFragmentRows;
  }

  EINLOOM_DEVICE u32 first_column(u32 fragment) const {
    const u32 warp_n = Shape.warps_n == 1 ? 0 : warp / Shape.warps_m;
    return (warp_n * Shape.fragments_n + fragment) * kFragmentColumns;
  }
};

template <u32 Count, class Function>
EINLOOM_DEVICE void repeat(Function function) {
  EINLOOM_UNROLL
  for (u32 i = 0; i < Count; ++i) {
    function(i);
  }
}

}  // namespace einloom::kernels
