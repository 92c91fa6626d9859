// The tables that tell the ragged kernels their work. A table is one array of words in global
// memory, and a `TablePlace` in it counts words from its start.
#pragma once

#include "kernels/common/arguments.hpp"

namespace einloom::kernels {

using TablePlace = u32;

struct RaggedTensor {
  i64 address;       // of the data, or of a pointer for each block
  u32 is_scattered;  // then a block's position is its number, and else its offset in bytes
  u32 conjugates;
};

// The items of one group or list, and where it lies.
struct alignas(16) Entry {
  u32 first_item;
  u32 item_count;
  TablePlace place;
  u32 bytes;  // of a group, that its blocks copy to shared memory
};

struct RaggedArguments {
  RaggedTensor tensors[kTensorCount];
  Scalars scalars;
  i64 table;
  i64 partials;  // where the splits of long sums go
  TablePlace entries;
  u32 entry_count;
  TablePlace guesses;  // by item >> guess_bits, a copy of the entry that it most likely has
  u32 guess_bits;
  u32 item_count;
  // Of the list kernel.
  u32 output_modes;
  u32 summed_modes;
  u32 input_count;
  u32 has_factors;
};

// ---- The product kernel. An item is a tile of a group, and takes a block of threads.

struct RaggedVariant {
  ElementType type;
  bool is_large;
  bool uses_tensor_cores;

  constexpr u32 warps() const { return is_large ? 8 : 4; }  // that multiply
  constexpr u32 loaders() const { return warps() * kWarpSize; }
  constexpr u32 threads() const { return (is_large ? 2 : 1) * loaders(); }
  constexpr u32 blocks_per_sm() const { return is_large ? 1 : (is_complex(type) ? 3 : 4); }
  constexpr u32 fragments_m() const { return (is_large ? 4 : 2) / (is_complex(type) ? 2 : 1); }
  constexpr u32 warp_rows() const { return 16 * fragments_m(); }

  // The terms that a warp takes at a time. Deeper instructions draw less power.
  constexpr u32 depth_unit() const {
    return is_large && uses_tensor_cores && !is_complex(type) ? 8 : 4;
  }
};

constexpr u32 kRaggedTeamWarps = 4;  // that share the loading of one input
constexpr u32 kRaggedWarpColumns = 32;
constexpr u32 kRaggedStagingPitch = 40;  // puts the rows of a fragment in different banks
constexpr u32 kRaggedMostStages = 4;
constexpr u32 kDirectModes = 3;  // of an axis, whose strides a cell holds itself
constexpr u32 kBandBits = 24;

// A stretch of an axis that lies in one row or column of blocks.
struct alignas(16) Band {
  u32 start;
  u32 extents[kDirectModes - 1];
  TablePlace further_extents;  // of all later modes
};

struct alignas(16) RaggedAxis {
  TablePlace bands;
  u32 band_count;
  u32 extent;
  u32 further_modes;
};

// A block, with its strides along the axis that lanes follow and along the one that they walk.
struct alignas(16) Cell {
  i64 position;
  int lane_strides[kDirectModes];
  int walk_strides[kDirectModes];
};

// An index along an axis, taken apart.
struct alignas(16) Spot {
  u32 band_and_run;  // the run is how many indices from here on differ in the first mode alone
  u32 coordinates[kDirectModes];  // the last counts through all further modes too
};

enum RaggedAxisIndex : u32 { kRaggedRows, kRaggedColumns, kRaggedDepth };

// One tensor's blocks in a group, by lane band and then walk band. Each line is one load.
struct alignas(16) Sheet {
  TablePlace cells;
  u32 walk_bands;
  u32 further_words;  // for each cell
  u32 tensor;

  u32 lane_bits;   // of a lane's number, that count along the lane axis
  u32 warp_bits;   // likewise of a warp's
  u32 walk;        // the indices along the other axis that a warp has
  u32 walk_pitch;  // in bytes of shared memory, as are all below

  u32 tile;
  u32 spots;  // of an input's rows or columns
  u32 lane_axis;
  u32 walk_axis;

  TablePlace further_strides;  // of the lane axis, the walk axis and the batch
  TablePlace factors;          // 0 if there are none
  u32 cell_count;
  u32 pointers;  // where a local group keeps those of a scattered tensor; C's follow D's
};

// It is followed by its bands and cells, whose places count from its start. Those of a *local*
// group are copied to shared memory too: a load from global memory, even one that hits L1, would
// wait for all copies that are under way.
struct alignas(16) RaggedGroup {
  RaggedAxis axes[3];
  Sheet sheets[3];  // the input of the rows, that of the columns, and the output
  u32 tile[3];      // by axis; of the depth, one step
  u32 stages;

  u32 spots[3];  // in bytes of shared memory; the axes' follow each other
  u32 stage_bytes;

  u32 tiles[2];
  u32 fast_axis;    // along which consecutive items advance
  u32 split_depth;  // each split's share of the depth

  u32 batch;
  u32 batch_modes;
  TablePlace batch_extents;
  u32 is_local;

  u32 is_split;
  u32 first_partial;  // in elements; they are stored by split, batch entry, row and column
  u32 staged_rows;    // that a warp passes through shared memory at a time
  u32 staging_reuses_inputs;
};

// What a block works out for its item.
struct alignas(16) RaggedPlace {
  u32 count[3];  // by axis
  u32 batch;
  u32 first[3];
  u32 plane;  // the split and the batch entry together
  i64 table;
  i64 unused;
};

// The start of shared memory. The group follows it.
struct RaggedTile : RaggedPlace {
  u64 barriers[2 * kRaggedMostStages];  // of a large block
};

// ---- The list kernel. An item is some elements of one block, and takes a warp.

constexpr u32 kListWarps = 4;
constexpr u32 kOutputsPerLane = 4;

// A block of D. The terms of each of its elements, in all pairs of blocks, are one long sum.
struct alignas(16) List {
  i64 position;
  u32 elements;
  TablePlace modes;  // an extent and a stride for each output mode
  TablePlace terms;
  u32 term_count;
  u32 summing_bits;  // of a lane's number, that count along the sum
  u32 first_partial;
  u64 split_length;
  u64 is_split;
};

// A pair of blocks. It is followed by its factor if there are any, by both inputs' strides for each
// output mode, and by a SummedMode for each other.
struct alignas(16) Term {
  i64 positions[2];
  u64 start;  // within the long sum
  u64 length;
};

struct alignas(16) SummedMode {
  u32 extent;
  int strides[2];
  u32 unused;
};

constexpr u32 words_of_term(u32 has_factors, u32 output_modes, u32 summed_modes) {
  return 8 + 4 * has_factors + (2 * output_modes + 3) / 4 * 4 + 4 * summed_modes;
}

}  // namespace einloom::kernels
