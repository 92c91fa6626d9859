// From a problem to ranked map or stream kernels.
#pragma once

#include "planner/box/candidate.hpp"
#include "planner/common/ranking.hpp"

namespace einloom::detail::box {

// The fastest first; empty if the problem has too many boxes. For a map all give the same bits, and
// otherwise each has a summation order of its own.
std::vector<Candidate> rank_candidates(const Scope& scope, std::size_t workspace_limit,
                                       Effort effort);

// The candidates that sum in the model's order, the fastest first. Empty if none fits.
std::vector<Candidate> rank_with_order_of(const Candidate& model, const Scope& scope,
                                          Effort effort);

// The partial sums of all splits, packed.
std::size_t workspace_bytes(const Scope& scope, int64_t splits);

// Of one likely kernel among those.
double rough_seconds_with_order_of(const Candidate& model, const Scope& scope);

}  // namespace einloom::detail::box
