#pragma once

#include "planner/fused/candidate.hpp"

namespace einloom::detail::fused {

// Those that the search has met, the fastest first. Their need of shared memory is only estimated.
std::vector<Candidate> rank_candidates(const Scope& scope);

}  // namespace einloom::detail::fused
