// What the tile family decides for a product, and how it then chooses a kernel.
#pragma once

#include "planner/common/family.hpp"
#include "planner/tile/candidate.hpp"

namespace einloom::detail::tile {

bool may_add_atomically(const Scope& scope, const MathRequest& math);

struct TileMethod final : Method {
  Arithmetic sums;
  SummationOrder order;
  Candidate builtin;  // what a quick search finds

  Draft write(const Piece& pass, const GpuRequest& request) const override;
  std::string arithmetic(const Problem& /*problem*/) const override { return sums.describe(); }
};

}  // namespace einloom::detail::tile
