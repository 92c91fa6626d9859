// The sums that a math thread keeps in its registers.
#pragma once

#include "kernels/common/fragments.cuh"
#include "kernels/tile/variant.hpp"

namespace einloom::kernels {

template <TileVariant V>
constexpr auto sum_of() {
  if constexpr (V.engine == Engine::Fp64Mma || sizeof(RealOf<Element<V.d>>) == 8) {
    return WithPrecision<Element<V.a>, double>{};
  } else {
    return WithPrecision<Element<V.a>, float>{};
  }
}

template <TileVariant V>
using SumOf = decltype(sum_of<V>());

// [i][j][2 * half + neighbour] is row first_row(i) + 8 * half + group and
// column first_column(j) + 2 * member + neighbour.
template <TileVariant V>
using Sums = SumOf<V>[V.shape.fragments_m][V.shape.fragments_n][4];

template <TileVariant V, class Function>
EINLOOM_DEVICE void for_each_sum(Sums<V>& sums, Function function) {
  repeat<V.shape.fragments_m>([&](u32 i) {
    repeat<V.shape.fragments_n>([&](u32 j) { repeat<4>([&](u32 e) { function(sums[i][j][e]); }); });
  });
}

}  // namespace einloom::kernels
