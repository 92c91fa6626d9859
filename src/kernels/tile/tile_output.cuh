// A tile's place in C and D, and its way from the staging buffer to D.
#pragma once

#include "kernels/tile/operands.cuh"
#include "kernels/tile/output_walk.cuh"

namespace einloom::kernels {

EINLOOM_DEVICE OutputTables output_tables(const LayoutView& layout, u32 tensor) {
  const u32 size = layout.rows.positions + layout.columns.positions;
  i64* rows = shared_at<i64>(layout.shared.output_table) + (tensor == kC ? size : 0);
  return {rows, rows + layout.rows.positions};
}

// Fills the tables of two tensors at once, or of one if it is named twice.
template <u32 Threads, u32 First, u32 Second>
EINLOOM_DEVICE void fill_output_tables(const LayoutView& layout, const Arguments& arguments,
                                       u64 index, u32 thread) {
  // Under a condition, any item may be the first that the block works on.
  const bool first_item =
      index == ptx::block_index() || (!kSpecialized && arguments.condition != Condition::Always);
  const OutputTables first = output_tables(layout, First);
  const OutputTables second = output_tables(layout, Second);
  with_work_item(layout, index, [&](const auto& item) {
    const i64 split = static_cast<i64>(item.split) * layout.schedule.split_bytes;
    const OffsetPair batch = axis_offsets(layout, layout.batch, item.batch, First, Second);
    const OffsetPair base = {arguments.address[First] + batch.first + (First == kD ? split : 0),
                             arguments.address[Second] + batch.second + (Second == kD ? split : 0)};
    if (first_item || layout.rows.stays == 0) {
      share_out<Threads>(thread, layout.rows.positions, [&](u32 row) {
        const OffsetPair at = side_offsets(layout, layout.rows, item.row_tile, row, First, Second);
        first.rows[row] = base.first + at.first;
        second.rows[row] = base.second + at.second;
      });
    }
    if (first_item || layout.columns.stays == 0) {
      // From the far end, so that other warps take the columns than took the rows.
      share_out<Threads>(Threads - 1 - thread, layout.columns.positions, [&](u32 column) {
        const OffsetPair at =
            side_offsets(layout, layout.columns, item.column_tile, column, First, Second);
        first.columns[column] = at.first;
        second.columns[column] = at.second;
      });
    }
  });
}

template <u32 ElementBytes>
EINLOOM_DEVICE void store_staged_tile(const LayoutView& layout, char* staging, u32 thread) {
  with_width<ElementBytes>(EINLOOM_LAYOUT_FIELD(layout, output.store_d.vector_bytes),
                           [&](auto width) {
                             store_output_tile<decltype(width)::kValue, ElementBytes>(
                                 layout.output.store_d, output_tables(layout, kD),
                                 layout.output.twist != Twist::None, staging, thread);
                           });
}

}  // namespace einloom::kernels
