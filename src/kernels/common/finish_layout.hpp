// The variant and the layout of the finish kernel.
#pragma once

#include "kernels/common/layout.hpp"

namespace einloom::kernels {

constexpr u32 kFinishThreads = 256;
// That a thread of the finish kernel adds, if there are threads enough.
constexpr u32 kSplitsPerGroup = 8;

struct FinishVariant {
  ElementType sum;
  ElementType d;
};

// The output's modes in the order in which partial sums are packed.
struct FinishLayout {
  Axis output;
  Divisor outputs_per_entry;  // under a condition, the batch modes come last
  u64 splits;
  u64 splits_per_group;
  SmallDivisor outputs_per_block;
  u32 conjugate_c;
  u32 wide;
  LayoutMode modes[kMaxLayoutModes];
};

}  // namespace einloom::kernels
