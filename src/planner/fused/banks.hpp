// Lays out one value in shared memory, so that the warps that touch it meet few bank conflicts.
#pragma once

#include <span>

#include "planner/fused/candidate.hpp"

namespace einloom::detail::fused {

struct Digit {
  int mode;
  int count;
};

// Modes read as one long index, the first fastest.
using Digits = SmallVector<Digit, 16>;

int count_of(const Digits& digits);

// How a warp's lanes lie: `low_lanes` neighbours along one index, and their groups along another.
struct LanePattern {
  enum class Columns { Neither, Low, High };  // which of them is the columns of a fragment

  const Digits* high;
  const Digits* low = nullptr;
  int low_lanes = 1;
  Columns columns = Columns::Neither;
  bool is_rare = false;  // so its conflicts do not count
};

// The first modes of an input, which must lie as in global memory so that vectors can move them.
struct Vectors {
  int elements = 1;
  int modes = 0;
  int last_count = 1;  // the positions of the last of them that make whole vectors
};

struct Placement {
  Box strides;  // by mode, in elements
  int size = 0;
  int conflicts = 0;
  Vectors vectors = {};
};

// The modes that lead the first pattern lie innermost. Padding may add `most_padding` of the size.
Placement place_value(const Scope& scope, const Box& box, int value,
                      std::span<const LanePattern> patterns, const Vectors& vectors,
                      double most_padding);

}  // namespace einloom::detail::fused
