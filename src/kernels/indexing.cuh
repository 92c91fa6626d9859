// From work items and tile positions to addresses. None of this runs per element.
#pragma once

#include "elements.cuh"
#include "layout.hpp"
#include "ptx/ptx.cuh"

namespace einloom::kernels {

// The offset of a position beyond a tensor's edge. Any address that includes it is negative, so one
// comparison guards an access whichever side is out of range.
constexpr i64 kOutside = -(i64{1} << 61);

template <class Index>
struct Division {
  Index quotient;
  Index remainder;
};

EINLOOM_DEVICE Division<u32> divide(u32 index, const SmallDivisor& divisor) {
  const u32 quotient =
      kSpecialized ? index / divisor.value : ptx::multiply_high(2 * index, divisor.magic);
  return {quotient, index - quotient * divisor.value};
}

EINLOOM_DEVICE Division<u64> divide(u64 index, const Divisor& divisor, bool wide) {
  if (wide) {
    const u64 quotient = kSpecialized ? index / divisor.value
                                      : ptx::multiply_high(2 * index, divisor.magic) >>
                                            ptx::bit_width(divisor.value - 1);
    return {quotient, index - quotient * divisor.value};
  }
  const u32 narrow = static_cast<u32>(index);
  const u32 value = static_cast<u32>(divisor.value);
  const u32 magic = static_cast<u32>(divisor.magic >> 32) + 1;
  const u32 quotient = kSpecialized
                           ? narrow / value
                           : ptx::multiply_high(2 * narrow, magic) >> ptx::bit_width(value - 1);
  return {quotient, narrow - quotient * value};
}

struct OffsetPair {
  i64 first;
  i64 second;
};

// Byte offsets of an index along `axis` in two tensors at once, as they share the divisions.
template <class Layout>
EINLOOM_DEVICE OffsetPair axis_offsets(const Layout& layout, const Axis& axis, u64 index, u32 first,
                                       u32 second) {
  OffsetPair offsets{0, 0};
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = 0; i < axis.mode_count; ++i) {
    const LayoutMode& mode = layout.modes[axis.first_mode + i];
    u64 coordinate = index;
    if (i + 1 < axis.mode_count) {
      const Division<u64> division = divide(index, mode.extent, layout.wide != 0);
      coordinate = division.remainder;
      index = division.quotient;
    }
    offsets.first += static_cast<i64>(coordinate) * mode.stride[first];
    offsets.second += static_cast<i64>(coordinate) * mode.stride[second];
  }
  return offsets;
}

EINLOOM_DEVICE OffsetPair side_offsets(const TileLayout& layout, const Side& side, u64 tile,
                                       u32 position, u32 first, u32 second) {
  u64 inner = tile * side.inner_box.value + position;
  u64 outer = 0;
  if (side.outer.mode_count != 0) {
    const Division<u64> tiles = divide(tile, side.leading_tiles, layout.wide != 0);
    const Division<u32> within = divide(position, side.inner_box);
    const bool outer_leads = side.outer_leads != 0;
    inner =
        (outer_leads ? tiles.quotient : tiles.remainder) * side.inner_box.value + within.remainder;
    outer =
        (outer_leads ? tiles.remainder : tiles.quotient) * side.outer_box.value + within.quotient;
  }
  if (inner >= side.inner.extent || outer >= side.outer.extent) {
    return {kOutside, kOutside};
  }
  const OffsetPair along_inner = axis_offsets(layout, side.inner, inner, first, second);
  const OffsetPair along_outer = axis_offsets(layout, side.outer, outer, first, second);
  return {along_inner.first + along_outer.first, along_inner.second + along_outer.second};
}

struct WorkItem {
  u64 row_tile;
  u64 column_tile;
  u64 batch;
  u64 split;
  u64 first_step;
  u32 steps;
};

EINLOOM_DEVICE WorkItem work_item(const TileLayout& layout, u64 index) {
  const Schedule& schedule = layout.schedule;
  const bool wide = layout.wide != 0;
  const Division<u64> in_batch = divide(index, schedule.tiles_per_batch, wide);
  const Division<u64> in_split = divide(in_batch.quotient, schedule.batches, wide);
  const Division<u64> in_band = divide(in_batch.remainder, schedule.tiles_per_band, wide);
  const Division<u64> in_row = in_band.quotient == schedule.last_band
                                   ? divide(in_band.remainder, schedule.last_band_width, wide)
                                   : divide(in_band.remainder, schedule.band_width, wide);
  const u64 split = schedule.split_bytes != 0 ? in_split.quotient : 0;
  const u64 first_step = split * schedule.steps_per_split;
  const u64 steps_left = schedule.steps - first_step;
  const u64 steps = steps_left < schedule.steps_per_split ? steps_left : schedule.steps_per_split;
  return {.row_tile = in_row.quotient,
          .column_tile = in_band.quotient * schedule.band_width.value + in_row.remainder,
          .batch = in_split.remainder,
          .split = split,
          .first_step = first_step,
          .steps = static_cast<u32>(steps)};
}

// Calls function(i) for this thread's share of [0, count).
template <u32 Threads, class Function>
EINLOOM_DEVICE void share_out(u32 thread, u32 count, Function function) {
  EINLOOM_UNROLL_LAYOUT
  for (u32 first = 0; first < count; first += Threads) {
    if (first + Threads <= count || first + thread < count) {
      function(first + thread);
    }
  }
}

}  // namespace einloom::kernels
