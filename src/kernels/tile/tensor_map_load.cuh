// Loads one operand's tile by TMA. The planner allows it only where no tile crosses a mode's end
// other than at the end of an axis, past which TMA fills in zeros.
#pragma once

#include "kernels/tile/operands.cuh"
#include "kernels/tile/work_items.cuh"

namespace einloom::kernels {

// The mode past the last stands for the whole axis, in an operand whose modes continue each other.
EINLOOM_DEVICE u32 coordinate_in(const LayoutView& layout, const Axis& axis, u32 index, u32 mode) {
  if (mode == axis.mode_count) {
    return index;
  }
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = 0; i < mode; ++i) {
    index = divide(index, layout.modes[axis.first_mode + i].extent).quotient;
  }
  if (mode + 1 < axis.mode_count) {
    index = divide(index, layout.modes[axis.first_mode + mode].extent).remainder;
  }
  return index;
}

class TensorMapCursor {
 public:
  template <class Index>
  EINLOOM_DEVICE void start_tile(const LayoutView& layout, u32 which, const WorkItem<Index>& item) {
    const Side& side = which == kA ? layout.rows : layout.columns;
    const u64 tile = which == kA ? item.row_tile : item.column_tile;
    move(layout, layout.operands[which], AxisName::FreeInner, AxisName::FreeOuter, side, tile);
    move(layout, layout.operands[which], AxisName::Batch, layout.batch, item.batch);
  }

  // A tile whose lines run along its free side takes one box per 64 inner positions.
  EINLOOM_DEVICE void load(const LayoutView& layout, const OperandLayout& operand,
                           const TensorMap& map, u64 step, const Pipeline& pipeline) {
    move(layout, operand, AxisName::DepthInner, AxisName::DepthOuter, layout.depth, step);
    ptx::arrive_expecting(pipeline.filled(), operand.tensor_map_bytes);
    EINLOOM_UNROLL_LAYOUT
    for (u32 box = 0; box < operand.tensor_map_boxes; ++box) {
      ptx::load_box(
          tile_of(pipeline, operand, static_cast<u32>(step)) + u64{box} * kSwizzleBlockBytes, map,
          {at_[0] + box * kSwizzleWidth, at_[1], at_[2], at_[3], at_[4]}, pipeline.filled());
    }
  }

 private:
  EINLOOM_DEVICE void move(const LayoutView& layout, const OperandLayout& operand, AxisName inner,
                           AxisName outer, const Side& side, u64 tile) {
    const SidePlace<u32> start = place_in(side, static_cast<u32>(tile), 0);
    move(layout, operand, inner, side.inner, start.inner);
    if (side.outer.mode_count != 0) {
      move(layout, operand, outer, side.outer, start.outer);
    }
  }

  EINLOOM_DEVICE void move(const LayoutView& layout, const OperandLayout& operand, AxisName name,
                           const Axis& axis, u64 index) {
    const bool trivial = axis.mode_count <= 1;
    EINLOOM_UNROLL
    for (u32 i = 0; i < kTensorMapRank; ++i) {
      at_[i] = trivial && operand.dimensions[i].axis == name ? static_cast<u32>(index) : at_[i];
    }
    if (trivial) {
      return;
    }
    EINLOOM_UNROLL
    for (u32 i = 0; i < kTensorMapRank; ++i) {
      if (operand.dimensions[i].axis == name) {
        at_[i] = coordinate_in(layout, axis, static_cast<u32>(index), operand.dimensions[i].mode);
      }
    }
  }

  u32 at_[kTensorMapRank] = {};
};

}  // namespace einloom::kernels
