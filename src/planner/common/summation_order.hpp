// The order in which products are summed. It is fixed before kernels are ranked and all candidates
// share it, so that the choice of kernel never changes a bit of the result.
#pragma once

#include "planner/common/tiling.hpp"

namespace einloom::detail {

// Splits start at multiples of this many positions, which every depth of a split kernel divides.
constexpr int kSplitUnit = 64;

// Products are added in ascending position along `path`; 16-bit tensor cores take 16 at a time.
// With two axes the path goes box by box. Each split starts from zero, and the splits' sums are
// then added in an order that follows from their number.
struct SummationOrder {
  Tiling path;
  int64_t splits = 1;
  int64_t split_length = 0;      // in positions, if there are several splits
  bool adds_atomically = false;  // the splits' sums, to D and in any order

  // With two axes the box is part of the order; with one, a kernel may step by any depth.
  bool fixes_depth() const { return !path.outer.modes.empty(); }

  int64_t length() const { return fixes_depth() ? path.tiles() * path.positions() : path.extent(); }

  // The same path in at most `count` splits.
  SummationOrder split(int64_t count) const;
};

SummationOrder unsplit_order(const Problem& problem);

}  // namespace einloom::detail
