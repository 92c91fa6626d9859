#pragma once

#include "planner/small/candidate.hpp"

namespace einloom::detail::small {

// The best of a few likely candidates. Its parts become the plan's order of summation.
Candidate best_candidate(const Scope& scope);

// More than this would leave parts without a term.
int most_part_bits(const Scope& scope);

// All with that order, the fastest first.
std::vector<Candidate> rank_candidates(const Scope& scope, int part_bits);

}  // namespace einloom::detail::small
