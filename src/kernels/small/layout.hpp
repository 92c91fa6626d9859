// The layout of the small kernels. It is short, since a launch costs the host more for each byte.
#pragma once

#include "kernels/common/types.hpp"

namespace einloom::kernels {

constexpr u32 kMostSmallThreads = 256;
constexpr u32 kMostSmallModes = 24;

struct SmallVariant {
  ElementType input;  // of both inputs, or Any
  ElementType sum;
  u32 rows;  // of the sums that a thread holds
  u32 columns;
};

// The terms that a thread loads before it waits for any.
constexpr u32 small_batch(const SmallVariant& variant) {
  const u32 term_bytes = (variant.rows + variant.columns) * bytes_of(variant.sum);
  return term_bytes <= 16 ? 8 : (term_bytes <= 40 ? 4 : 2);
}

constexpr u32 small_blocks_per_sm(const SmallVariant& variant) {
  return variant.rows * variant.columns * bytes_of(variant.sum) <= 16 ? 3 : 2;
}

struct SmallMode {
  u32 extent;
  u32 magic;  // these two as in a Divisor's narrow form
  u32 shift;
  int stride[kTensorCount];  // in bytes
};

// A thread's rows, or its columns, lie along one mode. Its entry among the modes counts the first
// of them, and the others follow at that entry's extent.
struct SmallSide {
  u32 mode;
  u32 extent;  // of the whole mode; 1 if a thread has only one
  int step[kTensorCount];
};

// Where a term lies in both inputs.
struct alignas(8) SmallTerm {
  int a;
  int b;
};

// A *slot* is the rows and columns of one thread. Several threads share its sum: of 2^part_bits
// *parts*, each takes every such term. A thread's part is in the bits of its index from part_shift.
struct SmallLayout {
  u32 slots;
  u32 terms;
  u32 block_slots;
  u32 part_bits;
  u32 part_shift;
  u32 output_modes;
  u32 summed_modes;  // they follow the output modes; with several, the terms are in a table
  u32 fold_offset;   // in shared memory, after that table
  SmallSide rows;
  SmallSide columns;
  ElementType types[kTensorCount];
  u32 conjugate[kTensorCount];
  SmallMode modes[kMostSmallModes];
};

}  // namespace einloom::kernels
