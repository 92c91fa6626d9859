// The run-time half of a tile kernel's description.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/layout.hpp"
#include "kernels/tile/variant.hpp"

namespace einloom::kernels {

constexpr u32 kOutputDigits = 4;

// Where a tensor is contiguous along the batch, neighbouring entries share sectors, which L2 joins
// only if they are accessed at about the same time. So work items run through a group of entries
// first, then through the tiles, and then through the groups.
struct BatchGroups {
  Divisor width;  // 1 without groups
  Divisor last_width;
  Divisor work_items;  // of a full group
  u64 last;
};

enum class LoadMethod : u32 {
  AsyncCopy,  // cp.async
  Registers,  // single 16-bit elements: cp.async moves 4 bytes at least
  TensorMap,  // TMA
};

enum class AxisName : u32 { None, FreeInner, FreeOuter, DepthInner, DepthOuter, Batch };

struct TensorMapDimension {
  AxisName axis;
  u32 mode;  // counted within the axis
};

// An input's tile in shared memory is a stack of lines. A line runs along the depth if `k_major`,
// else along the free side; loader threads form a grid of lanes along and across the lines.
struct OperandLayout {
  LoadMethod method;
  u32 gathered_bytes;  // per global access; 0 for a tensor map
  u32 vector;          // elements per global access
  u32 through_l1;      // narrow copies always are, and in a built-in kernel no others
  u32 k_major;
  u32 outer_depth_first;  // memory is contiguous along the depth's outer axis
  u32 line_bytes;
  u32 lines;
  u32 vectors_per_line;
  SmallDivisor lanes_along;
  u32 lanes_across;
  u32 offset;  // in a stage, or in shared memory if resident
  u32 conjugate;
  u32 tensor_map_boxes;
  u32 tensor_map_bytes;
  // Non-zero if all of a block's work items share this operand's tiles. They are then loaded once,
  // this many bytes apart, and lie outside the stages.
  u32 resident_tile_bytes;
  TensorMapDimension dimensions[kTensorMapRank];
};

// cp.async asks L2 for a sector twice unless its halves go to one aligned 32-byte slot. So lines
// are padded to odd multiples of 32 bytes, and where a warp reads 16 bytes from each of 8 lines,
// the last 4 of those swap the halves of every slot to reach all banks.
constexpr bool swaps_halves(u32 element_bytes, bool k_major) {
  return element_bytes == 2 || (element_bytes == 4 && k_major);
}

// The padding that lets a warp read an MMA fragment without bank conflicts.
constexpr u32 padded_line_bytes(u32 positions, u32 element_bytes, bool k_major) {
  const u32 unit = k_major && element_bytes == 16 ? 64 : 32;
  return ((positions * element_bytes + unit - 1) / unit | 1) * unit;
}

constexpr u32 half_swap(u32 line) { return line / 4 % 2 * 16; }

// 16-bit vectors along the outer axis of an 8 x 8 depth are copied whole, which leaves each line
// transposed. The math warps put that right.
constexpr bool lands_transposed(const OperandLayout& operand) {
  return operand.outer_depth_first != 0 && operand.vector > 1;
}

// One of the tile's four axes, as a digit of a walk through the tile in the output's memory order.
// Threads cover `lanes` of its `count` steps at a time.
struct OutputDigit {
  SmallDivisor lanes;
  SmallDivisor rounds;
  u32 count;
  u32 position_step;  // row step + (column step << 16)
  u32 staging_step;   // in bytes
};

struct OutputWalk {
  OutputDigit digits[kOutputDigits];
  u32 vector_bytes;
  u32 rounds;  // over all digits
  // The digit with the most rounds gets the inner loop, and counts as one round above.
  OutputDigit run;
  SmallDivisor threads_below_run;
};

// Position p lies p * step + p / inner_box * carry bytes into the staging buffer.
struct StagingSide {
  u32 step;
  u32 carry;
};

// Which side's offsets get the XOR that spreads a warp's stores over the banks.
enum class Twist : u32 { None, Rows, Columns };

// Which two of a thread's sums are neighbours in the staging buffer, and so are stored as one.
// Rows 8 apart are, if D is contiguous along the outer axis of rows whose inner box is 8.
// The Hopper engine stores whole 16-byte lines of 8 x 8 matrices if D is contiguous along an inner
// axis.
enum class Pairing : u32 { None, Columns, Rows, ColumnLines, RowLines };

struct OutputLayout {
  OutputWalk load_c;
  OutputWalk store_d;
  StagingSide rows;
  StagingSide columns;
  Twist twist;
  Pairing pairing;
  u32 conjugate_c;
  u32 overlays_stages;  // the staging buffer borrows the pipeline's memory
};

struct TileLayout {
  Side rows;
  Side columns;
  Side depth;
  Axis batch;
  Schedule schedule;
  BatchGroups batch_groups;
  OperandLayout operands[2];
  OutputLayout output;
  SharedMap shared;
  u32 wide;           // some index reaches 2^31
  u32 may_be_gauged;  // a JIT kernel has no code for gauges without it
  LayoutMode modes[kMaxLayoutModes];
};

// Leaves the layout's *structure*, which problems that differ only in their outer extents and
// strides share.
constexpr void clear_sizes(TileLayout& layout) {
  Side* const sides[] = {&layout.rows, &layout.columns, &layout.depth};
  for (Side* side : sides) {
    side->inner.extent = side->outer.extent = 0;
    side->leading_tiles = {};
  }
  layout.batch.extent = 0;
  Schedule flags{};
  flags.is_split = layout.schedule.is_split;
  flags.adds_atomically = layout.schedule.adds_atomically;
  layout.schedule = flags;
  const bool has_groups = layout.batch_groups.width.value != 1;
  layout.batch_groups = {};
  layout.batch_groups.width.value = has_groups ? 0 : 1;
  for (LayoutMode& mode : layout.modes) {
    mode = {};
  }
}

}  // namespace einloom::kernels
