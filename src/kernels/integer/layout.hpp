// The layout of the integer kernel.
#pragma once

#include "kernels/common/layout.hpp"

namespace einloom::kernels {

constexpr u32 kIntegerThreads = 256;

// The terms that a thread loads before it waits for them.
constexpr u32 kIntegerBatch = 8;

// In place of a floating type of the sums: 64-bit integers, which wrap around.
constexpr ElementType kWrappingSum = ElementType::Any;

enum class Encoding : u32 { Floating, Signed, Unsigned, Truth };

struct StoredType {
  Encoding encoding;
  ElementType floating;
  u32 bytes;
  u32 conjugate;
};

// A *chunk* is a batch of terms for each lane of a sum, all within one run. A sum's chunks are
// dealt to its parts.
struct IntegerLayout {
  Axis output;
  Divisor outputs;
  u64 parts;       // with several, D is the workspace, which takes each part's plain sums
  LayoutMode run;  // the fastest summed mode
  Axis runs;       // the others
  Divisor chunks_per_run;
  u64 chunks_per_part;
  StoredType types[kTensorCount];
  u32 lane_bits;   // 2 to this many neighbouring threads share a sum
  u32 is_batched;  // otherwise a batch is one term
  u32 fills;       // without A, the sum is 1
  u32 wide;
  LayoutMode modes[kMaxLayoutModes];
};

}  // namespace einloom::kernels
