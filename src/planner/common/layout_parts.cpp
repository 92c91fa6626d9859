#include "planner/common/layout_parts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace einloom::detail {
namespace {

using kernels::u32;
using kernels::u64;

}  // namespace

int64_t square_band_width(int64_t column_tiles, int64_t blocks, int64_t rows, int64_t columns) {
  const double square =
      std::sqrt(static_cast<double>(blocks * rows) / static_cast<double>(columns));
  const int64_t bands = std::llround(static_cast<double>(column_tiles) / square);
  return ceil_div(column_tiles, std::max<int64_t>(bands, 1));
}

kernels::Schedule make_schedule(const WorkCounts& counts, int64_t width, int64_t steps,
                                int64_t steps_per_split) {
  const int64_t tiles = counts.row_tiles * counts.column_tiles;
  const int64_t last_band = (counts.column_tiles - 1) / width;
  return {.work_items = static_cast<u64>(tiles * counts.batches * counts.splits),
          .tiles_per_batch = make_divisor(tiles),
          .batches = make_divisor(counts.batches),
          .tiles_per_band = make_divisor(counts.row_tiles * width),
          .band_width = make_divisor(width),
          .last_band_width = make_divisor(counts.column_tiles - last_band * width),
          .last_band = static_cast<u64>(last_band),
          .steps = static_cast<u64>(steps),
          .steps_per_split = static_cast<u64>(steps_per_split),
          .split_bytes = 0,
          .is_split = counts.splits > 1,
          .adds_atomically = 0};
}

kernels::Divisor make_divisor(int64_t value) {
  __extension__ using Wide = unsigned __int128;
  const auto divisor = static_cast<u64>(value);
  const auto shift = static_cast<u32>(std::bit_width(divisor - 1));
  const u64 magic = static_cast<u64>((Wide{1} << (63 + shift)) / divisor) + 1;
  return {divisor, magic, static_cast<u32>(magic >> 32) + 1, shift};
}

kernels::SmallDivisor make_small_divisor(int64_t value) {
  return {static_cast<u32>(value), static_cast<u32>(ceil_div(int64_t{1} << 31, value))};
}

}  // namespace einloom::detail
