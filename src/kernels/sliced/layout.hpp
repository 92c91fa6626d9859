// The layouts of the sliced family, which cuts FP32 or FP64 inputs into narrow slices, writes those
// to panels in the workspace, and multiplies the panels on tensor cores.
//
// A panel is [plane][step][row][128 bytes], swizzled as wgmma reads it, so a tile's stage is one
// contiguous copy. Complex inputs become real ones of twice the depth, and each column two.
#pragma once

#include "kernels/common/layout.hpp"
#include "kernels/common/tile_shape.hpp"

namespace einloom::kernels {

enum class SlicedKernel : u32 { Survey, Tally, Slice, PanelMma, PanelWgmma, Rebuild };

// What a real number is cut into.
enum class Slicing : u32 {
  None,
  Half,          // one FP16
  Tf32,          // one TF32, unscaled
  HalfPair,      // two FP16, and three of their four products
  BFloatTriple,  // three BF16, and all nine products
  Residues,      // an integer's remainders by moduli of at most 256
};

struct SlicedVariant {
  SlicedKernel kernel;
  ElementType real;
  TileShape shape;
  Slicing slicing;

  constexpr bool operator==(const SlicedVariant&) const = default;
};

// A block reads a chunk of an input at a time. Eight threads own a row's lines.
constexpr u32 kSliceThreads = 256;
constexpr u32 kChunkRows = 32;
constexpr u32 kChunkDepth = 128;  // in reals
constexpr u32 kLineOwners = 8;
constexpr u32 kOwnedValues = kChunkDepth / kLineOwners;
constexpr u32 kDepthBox = 64;  // the positions of SliceLayout::depth
constexpr u32 kMaxModuli = 20;
constexpr u32 kRebuildParts = 4;  // the work items that share a tile

// Logarithms to base 2 and fractions are integers in this unit, which add up alike in any order.
constexpr int kLogUnit = 1 << 16;

// Floating slices are scaled so that a row's largest entry has this exponent.
constexpr int kFloatLevel = 14 * kLogUnit;

// The reals of the depth that one line holds.
constexpr u32 line_depth(Slicing slicing) {
  switch (slicing) {
    case Slicing::Half:
      return 64;
    case Slicing::BFloatTriple:
      return 16;
    case Slicing::Residues:
      return 128;
    default:
      return 32;
  }
}

// An MMA takes one of the four 32-byte slots of a line from each panel.
constexpr u32 kSlotBytes = 32;

constexpr u32 products_per_line(Slicing slicing) {
  return slicing == Slicing::HalfPair ? 6 : (slicing == Slicing::BFloatTriple ? 9 : 4);
}

// Tensor cores truncate, so the small products come first, while the sum is small.
constexpr u32 slot_of(Slicing slicing, u32 which, u32 product) {
  u64 digits = 0x3210;
  if (slicing == Slicing::HalfPair) {
    digits = which == kA ? 0x101032 : 0x103210;
  } else if (slicing == Slicing::BFloatTriple) {
    digits = which == kA ? 0x010120212 : 0x001102122;
  }
  return digits >> (4 * product) & 3;
}

// Whether a wgmma tile has the registers for a second set of sums, which the first is added to.
constexpr bool has_outer_sums(const SlicedVariant& variant) {
  return variant.slicing != Slicing::Residues && variant.shape.fragments_n <= 24;
}

constexpr bool multiplies_panels(SlicedKernel kernel) {
  return kernel == SlicedKernel::PanelMma || kernel == SlicedKernel::PanelWgmma;
}

constexpr u32 sliced_threads(const SlicedVariant& variant) {
  return multiplies_panels(variant.kernel) ? variant.shape.threads() : kSliceThreads;
}

// What a part of one row holds.
struct Survey {
  u64 log_sum;
  double square_sum;  // in FP64 alone
  u32 count;          // of the entries that are neither 0 nor subnormal
  u32 largest;        // the upper word of the largest magnitude
  u32 finest;         // the negative of the upper word of the lowest bit that any entry has
  u32 unused;
};

// The worst of each figure over an input's rows. None is negative.
enum Extreme : u32 {
  kZeroShare,
  kSpread,      // the mean distance of the entries' logarithms from the row's largest
  kNormSpread,  // likewise from the value that scales the row, plus kNormSpreadBias
  kHighestExponent,
  kLowestExponent,  // counted down from kExponentCeiling
  kMostWidth,       // in bits: a row is a power of two times integers of this width
  kLeastWidth,      // counted down from kWidthCeiling
  kExtremeCount,
};

constexpr int kNormSpreadBias = 32 * kLogUnit;
constexpr int kExponentCeiling = 2047;
constexpr int kWidthCeiling = 4096;

struct alignas(8) Verdict {
  u32 planes;  // 0 if the data does not suit the slices
  int level;   // a row is multiplied by 2^floor(level - the row's logarithm)
};

// The start of the workspace.
constexpr i64 kExtremesOffset = 64;
constexpr i64 kPaceOffset = 128;  // counts the blocks' arrivals at waves of work items
constexpr i64 kHeaderBytes = 256;

// Which direction a warp's lanes follow, to read neighbours in memory.
enum class ReadOrder : u32 { Depth, OuterDepth, Rows };

// Along `rows`, which includes the batch, C's stride counts panel rows and D's the rows'
// logarithms.
struct SlicedInput {
  Axis rows;
  Divisor row_tiles;
  ReadOrder order;
  u32 is_complex;
  u32 conjugate;
  u32 blocks;  // a row tile and a part of the depth each
  u32 parts;
  u32 chunks_per_part;
  // Offsets in the workspace.
  i64 surveys;  // [part][row]
  i64 logs;
  i64 panel;
  i64 step_bytes;
};

// What the data must be like; see guard.cuh.
struct Guard {
  int least_overlap;  // a share of the depth; 0 leaves only the exponents' range to check
  int most_loss;      // for floating slices
  u32 least_planes;
  u32 most_planes;
  u32 keeps_exact_sums;
  u32 unused;
};

struct Modulus {
  u32 value;
  u32 magic;       // ceil(2^32 / value)
  u32 weights[3];  // of the bytes of a BiasedInteger
  u32 start;       // cancels its bias
  int level;       // with this and all earlier moduli
};

struct SliceLayout {
  SlicedInput inputs[2];
  Side depth;
  u32 chunks;
  u32 steps;
  u32 length;  // in reals, without padding
  u32 is_complex;
  Guard guard;
  Modulus moduli[kMaxModuli];
  LayoutMode modes[kMaxLayoutModes];
};

// The rows or the columns of a product.
struct PanelSide {
  Axis axis;
  i64 panel;
  i64 step_bytes;
  i64 logs;
  u32 lines;  // per batch
  u32 batch_lines;
  u64 batch_logs;
};

// The planes of residues are to the schedule what the splits of K are.
struct ProductLayout {
  PanelSide sides[2];
  Axis batch;
  Schedule schedule;
  u32 tiles;          // over all batches
  u32 segment_steps;  // after which the tensor cores' sums are put aside
  u32 is_complex;
  u32 conjugate_c;
  u64 keeps_pace;
  i64 residues;  // [plane][tile][fragment][thread][4]
  SharedMap stages;
  SharedMap tables;
  Modulus moduli[kMaxModuli];
  LayoutMode modes[kMaxLayoutModes];
};

// Per row and column of a tile: its offsets in C and D, and its power of two.
constexpr u32 output_table_bytes(const TileShape& shape) {
  return (shape.rows() + shape.columns()) * 20;
}

// Shared memory starts with the reader's two tables of offsets.
constexpr u32 kReaderBytes = 2 * kChunkDepth * 8;
constexpr u32 kSurveySharedBytes = kReaderBytes + kSliceThreads * sizeof(Survey);

constexpr u32 slice_shared_bytes(ElementType real) {
  return kReaderBytes + kChunkRows * kChunkDepth * bytes_of(real);
}

constexpr u32 kLimbs = 4;
constexpr u32 kWeightBytes = (kMaxModuli + 1) * kLimbs * 8;

}  // namespace einloom::kernels
