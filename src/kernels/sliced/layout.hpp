// The layouts of the sliced family, which cuts FP32 or FP64 inputs into narrow slices, writes those
// to panels in the workspace, and multiplies the panels on tensor cores.
//
// A panel is [plane][step][row][128 bytes], swizzled as wgmma reads it, so a tile's stage is one
// contiguous copy. Complex inputs become real ones of twice the depth, and each column two,
// except as residues.
#pragma once

#include "kernels/common/layout.hpp"
#include "kernels/common/tile_shape.hpp"

namespace einloom::kernels {

// A layout holds only integers, so that its lack of padding can be checked.
template <class Real, class Word>
struct Stored {
  Word bits;

  static constexpr Stored of(Real value) { return {__builtin_bit_cast(Word, value)}; }
  constexpr Real operator*() const { return __builtin_bit_cast(Real, bits); }
};

using StoredFloat = Stored<float, u32>;
using StoredDouble = Stored<double, u64>;

enum class SlicedKernel : u32 { Survey, Tally, Slice, PanelMma, PanelWgmma, Rebuild };

// What a real number is cut into.
enum class Slicing : u32 {
  None,
  Half,          // one FP16
  Tf32,          // one TF32, unscaled
  HalfPair,      // two FP16, and three of their four products
  BFloatTriple,  // three BF16, and all nine products
  Residues,      // an integer's remainders by moduli of at most 256
  // The rest serve a recipe of the above in some of its kernels.
  WideHalfPair,  // the second FP16 is multiplied by kWideFactor, and its products are summed apart
  Magnitudes,    // one FP8 that is no larger, for the guard's second look
  ComplexResidues,  // those of re + j im and re - j im, where j * j is -1 by the modulus
};

constexpr float kWideFactor = 2048;

constexpr bool is_half_pair(Slicing slicing) {
  return slicing == Slicing::HalfPair || slicing == Slicing::WideHalfPair;
}

constexpr bool makes_residues(Slicing slicing) {
  return slicing == Slicing::Residues || slicing == Slicing::ComplexResidues;
}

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
// A row of zeros is exact at any scale. No other row of floats has this logarithm.
constexpr int kLogOfZeros = kFloatLevel - 1;

// The reals of the depth that one line holds.
constexpr u32 line_depth(Slicing slicing) {
  switch (slicing) {
    case Slicing::Half:
      return 64;
    case Slicing::BFloatTriple:
      return 16;
    case Slicing::Residues:
    case Slicing::Magnitudes:
      return 128;
    case Slicing::ComplexResidues:
      return 256;
    default:
      return 32;
  }
}

// An MMA takes one of the four 32-byte slots of a line from each panel.
constexpr u32 kSlotBytes = 32;

constexpr u32 products_per_line(Slicing slicing) {
  return is_half_pair(slicing) ? 6 : (slicing == Slicing::BFloatTriple ? 9 : 4);
}

// Tensor cores truncate, so the small products come first, while the sum is small.
constexpr u32 slot_of(Slicing slicing, u32 which, u32 product) {
  u64 digits = 0x3210;
  if (is_half_pair(slicing)) {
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

// What the guard wants to know of the products of the magnitudes, before it passes an entry.
enum class Doubt : u32 {
  None,
  Range,  // whether their sums are large enough
  Zeros,  // whether enough of them are not small
};

// Of one batch entry.
struct alignas(8) Verdict {
  u32 planes;  // 0 if the data does not suit the slices; else the moduli, or one of these two
  Doubt doubt;
};

constexpr u32 kPlainSlices = 1;
constexpr u32 kWideSlices = 2;

// The first word of the workspace also tells which doubts there are.
constexpr u32 bit_of(Doubt doubt) { return 1U << (29 + static_cast<u32>(doubt)); }
constexpr u32 kDoubtBits = bit_of(Doubt::Range) | bit_of(Doubt::Zeros);

// The words after it count the blocks that have met while multiplying, and those of the tally.
constexpr i64 kPaceOffset = 4;
constexpr i64 kTicketOffset = 8;

// For each batch entry, so many outputs are probed for terms that cancel at once.
constexpr u32 kProbes = 8;
constexpr u32 kProbedTermsPerThread = 16;
enum class Finding : u32 { NoTerms, Cancels, Grows };

// Of a batch entry.
struct Findings {
  int extremes[2][kExtremeCount];
  Finding probes[kProbes];
};

// Which direction a warp's lanes follow, to read neighbours in memory.
enum class ReadOrder : u32 { Depth, OuterDepth, Rows };

// Along `rows`, which includes the batch, C's stride counts panel rows and D's the rows'
// logarithms.
struct SlicedInput {
  Axis rows;
  Axis free;  // the rows of one batch entry
  Divisor row_tiles;
  ReadOrder order;
  u32 is_complex;
  u32 conjugate;
  u32 blocks;  // a row tile and a part of the depth each
  u32 parts;
  u32 chunks_per_part;
  Divisor logs_per_entry;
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
  // The least sum of the squares of a sum's partial sums, over that of its terms; 0 for no probes.
  StoredFloat least_growth;
  // For wide slices, every so many chunks are looked at for zeros. 0 if there are none.
  u32 chunks_per_look;
  u32 unused;
};

// The weights of the bytes of a BiasedInteger, and what cancels its bias in two words or in three.
struct ByteWeights {
  u32 words[3];
  u32 starts[2];
};

struct Modulus {
  u32 value;
  u32 magic;            // ceil(2^32 / value)
  StoredFloat inverse;  // rounded up
  StoredFloat divisor;
  int level;  // with this and all earlier moduli
  u32 unused;
  ByteWeights of_one;
  ByteWeights of_root;
};

struct SliceLayout {
  SlicedInput inputs[2];
  Side depth;
  Axis batch;
  i64 findings;
  u32 chunks;
  u32 steps;
  u32 length;  // in reals, without padding
  u32 is_complex;
  Guard guard;
  Modulus moduli[kMaxModuli];
  LayoutMode modes[2 * kMaxLayoutModes];  // the batch comes three times, and the rows twice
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
  u32 pace_steps;         // after which the blocks meet; 0 for never
  u32 chunks_per_look;    // as in the guard
  StoredFloat least_sum;  // of the magnitudes, under Doubt::Range
  u32 unused;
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

// An integer of up to 160 bits, as limbs of 40 bits at their own places, times a power of two.
constexpr u32 kLimbs = 4;
constexpr int kLimbBits = 40;
// A residue's bits are read as a subnormal double, which saves converting it. The weights make up
// for all but this power of two.
constexpr int kSumExponent = -300;

struct Limbs {
  StoredDouble values[kLimbs];
};

// For each count of moduli there is their product, and then each plane's weight.
constexpr u32 first_weight(u32 moduli, u32 planes_per_modulus) {
  return moduli - 1 + planes_per_modulus * moduli * (moduli - 1) / 2;
}

struct RebuildLayout {
  ProductLayout product;
  Limbs weights[first_weight(kMaxModuli + 1, 2)];
};

}  // namespace einloom::kernels
