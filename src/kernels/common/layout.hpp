// The parts that layouts are made of. A layout is the run-time half of a kernel's description:
// built-in kernels get it as a launch parameter, and JIT kernels have it as a constant. No layout
// has padding, because its bytes become JIT source.
#pragma once

#include "kernels/common/types.hpp"

namespace einloom::kernels {

// Problems have fewer than 2^63 multiply-adds, and every mode that is left has an extent above 1.
constexpr u32 kMaxLayoutModes = 62;

// magic = floor(2^(63 + shift) / value) + 1 with shift = ceil(log2(value)); exact below 2^63.
struct Divisor {
  u64 value;
  u64 magic;
  u32 narrow_magic;  // its upper half, rounded up; exact below 2^31
  u32 shift;
};

// magic = ceil(2^31 / value); exact while dividend * value < 2^31.
struct SmallDivisor {
  u32 value;
  u32 magic;
};

struct LayoutMode {
  Divisor extent;
  i64 stride[kTensorCount];  // in bytes
};

// Consecutive entries of `modes` read as one long index, the first mode fastest.
struct Axis {
  u64 extent;
  u32 first_mode;
  u32 mode_count;
};

// The rows, the columns or the depth of a tile: a box over two axes. Position p of the tile lies
// p % inner_box along the inner axis and p / inner_box along the outer one.
struct Side {
  Axis inner;
  Axis outer;
  SmallDivisor inner_box;
  SmallDivisor outer_box;
  Divisor leading_tiles;  // tiles along the axis on which consecutive tiles advance
  u32 outer_leads;
  u32 positions;  // inner_box * outer_box
  u64 stays;      // all of a block's work items lie at the same addresses along this side
};

// Work items run through a band of tile columns, then bands, then batches, then splits of K.
struct Schedule {
  u64 work_items;
  Divisor tiles_per_batch;
  Divisor batches;
  Divisor tiles_per_band;
  Divisor band_width;
  Divisor last_band_width;
  u64 last_band;
  u64 steps;
  u64 steps_per_split;
  i64 split_bytes;  // between the partial sums of two splits in the workspace
  u32 is_split;
  u32 adds_atomically;  // the splits go to D instead, which holds beta * C
};

// Byte offsets in shared memory. The stages start at 0.
struct SharedMap {
  u32 stages;
  u32 stage_bytes;
  u32 staging;
  u32 staging_bytes;  // of each buffer
  u32 staging_buffers;
  u32 staging_barriers;
  u32 input_table;
  u32 depth_table;
  u32 depth_table_steps;
  SmallDivisor depth_table_row;  // the depth's positions
  u32 output_table;
  u32 barriers;
  u32 releasing_lanes;  // per math warp, 32 or 1
  u32 scrap;            // 16 bytes that take the lines which lie outside the tile
  u32 unused;
};

}  // namespace einloom::kernels
