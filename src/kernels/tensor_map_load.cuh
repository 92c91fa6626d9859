// Loads one operand's tile by TMA. The planner allows it only where no box crosses a mode's end
// other than at the tensor's edge, which TMA fills with zeros.
#pragma once

#include "indexing.cuh"

namespace einloom::kernels {

EINLOOM_DEVICE u32 coordinate_in(const TileLayout& layout, const Axis& axis, u64 index, u32 mode) {
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = 0; i < mode; ++i) {
    index = divide(index, layout.modes[axis.first_mode + i].extent, false).quotient;
  }
  if (mode + 1 < axis.mode_count) {
    index = divide(index, layout.modes[axis.first_mode + mode].extent, false).remainder;
  }
  return static_cast<u32>(index);
}

EINLOOM_DEVICE void load_by_tensor_map(const TileLayout& layout, u32 which, const TensorMap& map,
                                       const WorkItem& item, u64 step, char* stage, u64* filled) {
  const OperandLayout& operand = layout.operands[which];
  const Side& side = which == kA ? layout.rows : layout.columns;
  const u64 first_free = (which == kA ? item.row_tile : item.column_tile) * side.positions;
  ptx::arrive_expecting(filled, operand.tensor_map_bytes);
  EINLOOM_UNROLL_LAYOUT
  for (u32 box = 0; box < operand.tensor_map_boxes; ++box) {
    u32 at[kTensorMapRank] = {};
    EINLOOM_UNROLL
    for (u32 i = 0; i < kTensorMapRank; ++i) {
      const TensorMapDimension& dimension = operand.dimensions[i];
      if (dimension.axis == AxisName::Free) {
        const u64 index = first_free + u64{box} * kSwizzleWidth;
        at[i] = coordinate_in(layout, side.inner, index, dimension.mode);
      } else if (dimension.axis == AxisName::Depth) {
        at[i] = coordinate_in(layout, layout.depth.inner, step * kSwizzleWidth, dimension.mode);
      } else if (dimension.axis == AxisName::Batch) {
        at[i] = coordinate_in(layout, layout.batch, item.batch, dimension.mode);
      }
    }
    ptx::load_box(stage + (operand.stage_offset + box * kSwizzleBlockBytes), map, at, filled);
  }
}

}  // namespace einloom::kernels
