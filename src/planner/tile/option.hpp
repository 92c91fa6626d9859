// One choice of operands to copy, with its predicted time and what is wrong with it.
#pragma once

#include "planner/tile/method.hpp"

namespace einloom::detail::tile {

struct CopyOption {
  Strategy strategy;
  Copied awkward;               // the operands that the best kernel accesses badly
  bool wastes_sectors = false;  // of a large input
};

Algorithm algorithm_of(const Copied& copied);

// The last pass of a copy of D would not round as a chain does.
inline bool may_copy(const Problem& problem, const Copied& copied) {
  return !problem.formula.is_chained || !copied[kD];
}

CopyOption option_in_place(const Inquiry& inquiry);

// Nothing if the copies are not allowed, or do not fit in the workspace.
std::optional<CopyOption> option_with(const Inquiry& inquiry, const Copied& copied);

// Without a search: the time of the same tiles if those operands lay ideally, and of their copies.
double guess_seconds_with(const Inquiry& inquiry, const CopyOption& in_place, const Copied& copied);

}  // namespace einloom::detail::tile
