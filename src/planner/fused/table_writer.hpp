// Describes the tables of offsets that a block writes into shared memory.
#pragma once

#include "planner/fused/candidate.hpp"

namespace einloom::detail::fused {

using kernels::FusedEntry;

struct Stride {
  int count;
  FusedEntry step;
};

// Read as one long index, the first fastest.
using Strides = SmallVector<Stride, 18>;

constexpr FusedEntry times(FusedEntry step, int factor) {
  return {step.low * factor, step.high * factor};
}

// Without those of count 1, and with those joined that continue each other.
Strides merged(const Strides& strides);

int count_of(const Strides& strides);

class TableWriter {
 public:
  explicit TableWriter(kernels::FusedLayout& layout);

  // Returns its offset. Its size is a multiple of `unit`.
  kernels::u32 add_table(const Strides& strides, int unit = 1);

  kernels::FusedWalk add_walk(const Strides& strides);

  kernels::u32 bytes() const { return bytes_; }
  bool has_overflowed() const { return has_overflowed_; }

 private:
  kernels::FusedLayout& layout_;
  kernels::u32 bytes_ = 0;
  kernels::u32 digits_ = 0;
  bool has_overflowed_ = false;
};

}  // namespace einloom::detail::fused
