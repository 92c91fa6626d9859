// The contiguous pieces in which a box lies in a tensor, and what they cost in sectors and lines.
#pragma once

#include "planner/common/tiling.hpp"

namespace einloom::detail {

// The first `length` positions of an axis.
struct AxisPart {
  const Modes* modes;
  int64_t length;
};

using BoxParts = std::array<AxisPart, 4>;

BoxParts parts_of(const Tiling& first, const Tiling& second);

struct TileRuns {
  int64_t bytes;      // of a run that nothing cuts short
  int64_t alignment;  // of such a run's ends
  // Boxes that straddle the ends of a mode cut runs in two.
  double cuts_per_byte;
  int64_t cut_alignment;

  double runs_per_byte() const { return 1 / static_cast<double>(bytes) + cuts_per_byte; }

  // How often the end of a run falls inside a unit of this many bytes.
  double tears_per_byte(int64_t unit) const;

  double units_per_byte(int64_t unit) const {
    return 1 / static_cast<double>(unit) + tears_per_byte(unit);
  }
};

TileRuns runs_of(Tensor tensor, int element_bytes, const Alignment& alignment, const BoxParts& box);

// DRAM serves runs that lie close together almost as one. This is how often such a cluster would
// have to double to be written at full speed.
double scatter(Tensor tensor, int element_bytes, const BoxParts& box);

// TileRuns::bytes, in elements.
int64_t contiguous_run(Tensor tensor, const Tiling& first, const Tiling& second);

}  // namespace einloom::detail
