// The variant and the layout of the fused kernel.
#pragma once

#include "kernels/common/layout.hpp"

namespace einloom::kernels {

constexpr u32 kMostFusedSteps = 12;
constexpr u32 kMostFusedInputs = kMostFusedSteps + 1;
constexpr u32 kMostFusedCuts = 24;
constexpr u32 kMostCutStrides = 96;
constexpr u32 kMostFusedTables = 4 * kMostFusedSteps + 2 * (kMostFusedInputs + 1);
constexpr u32 kMostFusedDigits = 320;
constexpr u32 kMostFusedBuffers = 4;
constexpr u32 kCopyBatch = 4;  // the vectors that a thread moves at a time

struct FusedVariant {
  ElementType type;
  // The last step's sums stay in registers from chunk to chunk, so a block has fewer threads.
  u32 holds_sums;
};

constexpr u32 kHoldingMathWarps = 8;
constexpr u32 kHoldingLoaderWarps = 4;

constexpr u32 most_fused_threads(const FusedVariant& variant) {
  return (variant.holds_sums != 0 ? kHoldingMathWarps + kHoldingLoaderWarps : 20) * kWarpSize;
}

// The addresses of the inputs after A and B.
struct MoreInputs {
  i64 address[kMostFusedInputs - 2];
};

enum class FusedEngine : u32 {
  Mma1x1,
  Mma1x2,
  Mma2x1,
  Mma2x2,
  Mma4x1,
  MmaHeld,
  Fma1x1,
  Fma4x1,
  Fma2x2,
  Fma3x3,
  Fma4x4,
  FmaPairs,  // four products that share no factor
  Count,
};

// Of 16 x 8 fragments in a warp, or of elements in a thread.
struct EngineShape {
  bool is_mma;
  u32 rows;
  u32 columns;
};

constexpr EngineShape kEngineShapes[] = {
    {true, 1, 1},  {true, 1, 2},  {true, 2, 1},  {true, 2, 2},  {true, 4, 1},  {true, 4, 4},
    {false, 1, 1}, {false, 4, 1}, {false, 2, 2}, {false, 3, 3}, {false, 4, 4}, {false, 4, 1}};

constexpr EngineShape shape_of(FusedEngine engine) {
  return kEngineShapes[static_cast<u32>(engine)];
}

// Whether a thread has the registers for its sums. Tensor cores sum in FP64, and the operands of
// C128 take half of that room.
constexpr bool has_engine(ElementType type, FusedEngine engine) {
  const EngineShape shape = shape_of(engine);
  const u32 bytes = shape.is_mma ? (is_complex(type) ? 64 : 32) : bytes_of(type);
  return shape.rows * shape.columns * bytes <= (type == ElementType::C128 ? 64 : 128);
}

// A fragment's columns are dealt so that those of half a warp differ modulo 4, both where it loads
// and where it stores. One pitch then avoids the bank conflicts of both.
constexpr u32 column_of_fragment(u32 position) { return position ^ position >> 2; }

// Offsets in elements, packed so that entries add up word by word. In a step they are those of A
// and B, and of the result. In a copy they are the global one, and the shared one with the guard.
struct alignas(8) FusedEntry {
  u32 low;
  u32 high;
};

struct FusedDigit {
  SmallDivisor count;
  FusedEntry step;
};

// A block writes these into shared memory when it starts. Entries past the count repeat the last.
struct FusedTable {
  u32 offset;
  u16 count;
  u16 size;
  u16 first_digit;
  u16 digits;
};

// An index whose entry is the sum of one from each of two tables.
struct FusedWalk {
  u32 count;
  SmallDivisor inner;
  u32 inner_table;
  u32 outer_table;
};

// A value in shared memory, in bytes.
struct FusedPlace {
  u32 offset;
  u32 buffer_bytes;  // 0 unless it is loaded for each item
};

// Between a box in global memory and its place. Each slot of the walk moves several vectors.
struct FusedCopy {
  FusedEntry steps[kCopyBatch];  // from each vector of a batch to the next
  i64 origin;
  FusedWalk slots;
  u32 repeats;
  u32 vector_bytes;
  FusedPlace place;
  u32 input;
  u32 first_stride;  // of its cuts, among cut_strides
  u32 strides;       // one for each cut, or none
};

struct FusedStep {
  FusedEntry rows[4];  // of a thread's sums without tensor cores, from its slot
  FusedEntry columns[4];
  FusedEngine engine;
  FusedPlace a;
  FusedPlace b;
  u32 d;
  u32 conjugate_a;
  u32 conjugate_b;
  u32 first_copy;  // of the inputs that are loaded for it in each item
  u32 copies;

  u32 terms;
  u32 term_table;
  u32 term_step;  // without tensor cores, it replaces the table unless it is 0

  // On tensor cores a warp takes one task: a batch entry, a group of rows and one of columns.
  u32 tasks;
  SmallDivisor column_groups;
  SmallDivisor row_groups;
  u32 batch_table;
  u32 row_table;
  u32 column_table;

  // Without them, 2^part_bits neighbouring threads share a slot's sums.
  FusedWalk slots;
  u32 part_bits;
  u32 unused;
};

struct FusedCut {
  Divisor count;
  u32 edge;  // added to the guards in its last box, so that those outside carry into guard_mask
  u32 unused;
};

// A *job* is one box of the result, and one split of its sum. An *item* is one chunk of a job's
// sum.
struct FusedLayout {
  u32 math_warps;
  u32 loader_warps;
  u32 buffers;
  u32 barriers;
  u32 step_count;
  u32 resident_inputs;  // the first copies, which a block makes once
  u32 table_count;
  u32 result_cuts;  // they number the jobs, and the summed ones after them the chunks
  u32 cut_count;
  u32 guard_mask;
  u32 jobs;
  u32 splits;
  u32 chunks;
  u32 first_short_chunk;
  u32 short_terms;  // of the last step, in those
  u32 conjugate_c;
  Divisor boxes;  // of the result
  i64 split_bytes;
  FusedCopy store;
  FusedCopy copies[kMostFusedInputs];
  FusedStep steps[kMostFusedSteps];
  FusedCut cuts[kMostFusedCuts];
  i64 cut_strides[kMostCutStrides];  // in bytes
  FusedTable tables[kMostFusedTables];
  FusedDigit digits[kMostFusedDigits];
};

}  // namespace einloom::kernels
