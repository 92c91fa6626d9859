// From work items and tile positions to addresses. None of this runs per element.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/elements.cuh"
#include "kernels/common/layout.hpp"
#include "kernels/ptx/ptx.cuh"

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

template <class Index>
EINLOOM_DEVICE Division<Index> divide(Index index, const Divisor& divisor) {
  const auto value = static_cast<Index>(divisor.value);
  const auto magic = static_cast<Index>(sizeof(Index) == 8 ? divisor.magic : divisor.narrow_magic);
  const Index quotient =
      kHasConstantSizes ? index / value : ptx::multiply_high(2 * index, magic) >> divisor.shift;
  return {quotient, index - quotient * value};
}

// Calls `function` with a value of the narrowest type that holds the layout's indices.
template <class Layout, class Function>
EINLOOM_DEVICE void with_index_type(const Layout& layout, Function function) {
  with_flag(EINLOOM_LAYOUT_FIELD(layout, wide), [&](auto wide) {
    if constexpr (decltype(wide)::kValue != 0) {
      function(u64{});
    } else {
      function(u32{});
    }
  });
}

struct OffsetPair {
  i64 first;
  i64 second;
};

// Adds the byte offsets of an index along `axis` in two tensors at once, as they share the
// divisions.
template <class Layout, class Index>
EINLOOM_DEVICE OffsetPair axis_offsets(const Layout& layout, const Axis& axis, Index index,
                                       u32 first, u32 second, OffsetPair offsets = {}) {
  if (axis.mode_count == 0) {
    return offsets;
  }
  const auto add = [&](const LayoutMode& mode, Index coordinate) {
    offsets.first += static_cast<i64>(coordinate) * mode.stride[first];
    offsets.second += static_cast<i64>(coordinate) * mode.stride[second];
  };
  const u32 last = axis.first_mode + axis.mode_count - 1;
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = axis.first_mode; i < last; ++i) {
    const Division<Index> division = divide(index, layout.modes[i].extent);
    add(layout.modes[i], division.remainder);
    index = division.quotient;
  }
  add(layout.modes[last], index);
  return offsets;
}

template <class Index>
struct SidePlace {
  Index inner;
  Index outer;
};

template <class Index>
EINLOOM_DEVICE SidePlace<Index> place_in(const Side& side, Index tile, u32 position) {
  if (side.outer.mode_count == 0) {
    return {tile * side.inner_box.value + position, 0};
  }
  const Division<Index> tiles = divide(tile, side.leading_tiles);
  const Division<u32> within = divide(position, side.inner_box);
  const bool outer_leads = side.outer_leads != 0;
  return {
      (outer_leads ? tiles.quotient : tiles.remainder) * side.inner_box.value + within.remainder,
      (outer_leads ? tiles.remainder : tiles.quotient) * side.outer_box.value + within.quotient};
}

template <class Layout, class Index>
EINLOOM_DEVICE OffsetPair side_offsets(const Layout& layout, const Side& side, Index tile,
                                       u32 position, u32 first, u32 second) {
  const auto [inner, outer] = place_in(side, tile, position);
  const bool inside = side.outer.mode_count == 0 || outer < static_cast<Index>(side.outer.extent);
  const OffsetPair offsets = axis_offsets(layout, side.outer, inside ? outer : 0, first, second);
  if (!inside || inner >= static_cast<Index>(side.inner.extent)) {
    return {kOutside, kOutside};
  }
  return axis_offsets(layout, side.inner, inner, first, second, offsets);
}

template <class Index>
struct WorkItem {
  Index row_tile;
  Index column_tile;
  Index batch;
  Index split;
  Index first_step;
  u32 steps;
};

template <class Layout, class Index>
EINLOOM_DEVICE WorkItem<Index> work_item(const Layout& layout, Index index) {
  const Schedule& schedule = layout.schedule;
  const Division<Index> in_batch = divide(index, schedule.tiles_per_batch);
  const Division<Index> in_split = divide(in_batch.quotient, schedule.batches);
  const Division<Index> in_band = divide(in_batch.remainder, schedule.tiles_per_band);
  const Division<Index> in_row = in_band.quotient == static_cast<Index>(schedule.last_band)
                                     ? divide(in_band.remainder, schedule.last_band_width)
                                     : divide(in_band.remainder, schedule.band_width);
  const Index split = kSpecialized && schedule.is_split == 0 ? 0 : in_split.quotient;
  const auto steps_per_split = static_cast<Index>(schedule.steps_per_split);
  const Index steps_left = static_cast<Index>(schedule.steps) - split * steps_per_split;
  return {.row_tile = in_row.quotient,
          .column_tile =
              in_band.quotient * static_cast<Index>(schedule.band_width.value) + in_row.remainder,
          .batch = in_split.remainder,
          .split = split,
          .first_step = split * steps_per_split,
          .steps = static_cast<u32>(steps_left < steps_per_split ? steps_left : steps_per_split)};
}

// Call both once the earlier kernels are done. This one is true if all batch entries are skipped.
EINLOOM_DEVICE bool is_skipped(const Arguments& arguments) {
  return arguments.condition != Condition::Always &&
         (ptx::load_global<u32>(arguments.workspace) &
          (arguments.condition == Condition::IfFailed ? 1U : ~1U)) == 0;
}

EINLOOM_DEVICE i64 verdict_address(const Arguments& arguments, u32 entry) {
  return arguments.workspace + kVerdictsOffset + kVerdictBytes * entry;
}

EINLOOM_DEVICE bool is_skipped(const Arguments& arguments, u32 entry) {
  return arguments.condition != Condition::Always &&
         (ptx::load_global<u32>(verdict_address(arguments, entry)) != 0) !=
             (arguments.condition == Condition::IfPassed);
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
