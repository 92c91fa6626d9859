// The layout as the kernel reads it. With open sizes, that is a blend of a constant and a
// parameter.
#pragma once

#include "kernels/common/elements.cuh"
#include "kernels/tile/layout.hpp"

namespace einloom::kernels {

#ifdef EINLOOM_OPEN_SIZES
// It must take from `given` all that clear_sizes() clears.
struct LayoutView {
  Side rows;
  Side columns;
  Side depth;
  Axis batch;
  Schedule schedule;
  BatchGroups batch_groups;
  const OperandLayout (&operands)[2];
  const OutputLayout& output;
  const SharedMap& shared;
  u32 may_be_gauged;
  const LayoutMode* modes;
};

EINLOOM_DEVICE Side with_sizes(Side side, const Side& given) {
  side.inner.extent = given.inner.extent;
  side.outer.extent = given.outer.extent;
  side.leading_tiles = given.leading_tiles;
  return side;
}

EINLOOM_DEVICE LayoutView with_sizes(const TileLayout& fixed, const TileLayout& given) {
  Schedule schedule = given.schedule;
  schedule.is_split = fixed.schedule.is_split;
  schedule.adds_atomically = fixed.schedule.adds_atomically;
  BatchGroups groups = given.batch_groups;
  groups.width.value = fixed.batch_groups.width.value == 1 ? 1 : groups.width.value;
  return {with_sizes(fixed.rows, given.rows),
          with_sizes(fixed.columns, given.columns),
          with_sizes(fixed.depth, given.depth),
          {given.batch.extent, fixed.batch.first_mode, fixed.batch.mode_count},
          schedule,
          groups,
          fixed.operands,
          fixed.output,
          fixed.shared,
          fixed.may_be_gauged,
          given.modes};
}
#else
using LayoutView = TileLayout;
#endif

}  // namespace einloom::kernels
