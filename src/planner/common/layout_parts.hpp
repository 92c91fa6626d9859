// What the families' launches and layouts have in common.
#pragma once

#include <cstring>

#include "kernels/common/layout.hpp"
#include "kernels/common/tile_shape.hpp"
#include "launch/element_type.hpp"
#include "launch/program.hpp"

namespace einloom::detail {

using kernels::TileShape;

template <class Layout>
std::vector<std::uint32_t> words_of(const Layout& layout) {
  static_assert(std::has_unique_object_representations_v<Layout>,
                "padding would reach a JIT's source");
  std::vector<std::uint32_t> words(sizeof(Layout) / sizeof(std::uint32_t));
  std::memcpy(words.data(), &layout, sizeof(Layout));
  return words;
}

// For a kernel that takes the input of its rows first.
constexpr PerTensor<Address> addresses_with_rows(Tensor row_input) {
  return {static_cast<Address>(row_input), static_cast<Address>(other_input(row_input)), Address::C,
          Address::D};
}

struct WorkCounts {
  int64_t row_tiles;
  int64_t column_tiles;
  int64_t batches;
  int64_t splits;
};

kernels::Schedule make_schedule(const WorkCounts& counts, int64_t width, int64_t steps,
                                int64_t steps_per_split);

// Tiles that run at the same time share inputs through L2, which a square patch does best.
int64_t square_band_width(int64_t column_tiles, int64_t blocks, int64_t rows, int64_t columns);

kernels::Divisor make_divisor(int64_t value);
kernels::SmallDivisor make_small_divisor(int64_t value);

}  // namespace einloom::detail
