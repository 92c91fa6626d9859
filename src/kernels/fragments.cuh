// Which sums of a tile a math thread holds. All engines share the layout of mma.sync.
#pragma once

#include "elements.cuh"
#include "layout.hpp"
#include "ptx/ptx.cuh"

namespace einloom::kernels {

template <Variant V>
constexpr auto sum_of() {
  if constexpr (V.engine == Engine::Fp64Mma || sizeof(RealOf<Element<V.d>>) == 8) {
    return WithPrecision<Element<V.a>, double>{};
  } else {
    return WithPrecision<Element<V.a>, float>{};
  }
}

template <Variant V>
using SumOf = decltype(sum_of<V>());

// [i][j][2 * half + neighbour] is row first_row(i) + 8 * half + group and
// column first_column(j) + 2 * member + neighbour.
template <Variant V>
using Sums = SumOf<V>[V.shape.fragments_m][V.shape.fragments_n][4];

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

// Calls `function` with, as constants, whether A's and B's tiles are K-major.
template <class Function>
EINLOOM_DEVICE void with_tile_orders(const TileLayout& layout, Function function) {
  with_flag(EINLOOM_LAYOUT_FIELD(layout, operands[kA].k_major), [&](auto a_k_major) {
    with_flag(EINLOOM_LAYOUT_FIELD(layout, operands[kB].k_major),
              [&](auto b_k_major) { function(a_k_major, b_k_major); });
  });
}

template <u32 Count, class Function>
EINLOOM_DEVICE void repeat(Function function) {
  EINLOOM_UNROLL
  for (u32 i = 0; i < Count; ++i) {
    function(i);
  }
}

template <Variant V, class Function>
EINLOOM_DEVICE void for_each_sum(Sums<V>& sums, Function function) {
  repeat<V.shape.fragments_m>([&](u32 i) {
    repeat<V.shape.fragments_n>([&](u32 j) { repeat<4>([&](u32 e) { function(sums[i][j][e]); }); });
  });
}

}  // namespace einloom::kernels
