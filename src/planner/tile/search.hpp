// From a problem and a device model to ranked tile kernels. Pure host arithmetic.
#pragma once

#include <vector>

#include "planner/common/ranking.hpp"
#include "planner/tile/candidate.hpp"

namespace einloom::detail::tile {

// Depends on nothing but the problem, the device and the limit: not on JIT or kernel rank.
SummationOrder choose_summation_order(const Scope& scope, std::size_t workspace_limit);

// Those worth timing beside `order` where the bits may vary: with other counts of splits, which
// take the workspace up to `most_buffered`, and with atomics.
std::vector<SummationOrder> other_orders(const SummationOrder& order, int64_t most_buffered,
                                         bool atomics);

// The partial sums of all splits, packed. The same for every candidate of the order.
std::size_t workspace_bytes(const Problem& problem, const Arithmetic& arithmetic, int64_t splits);

// The fastest first. Never empty.
std::vector<Candidate> rank_candidates(const Scope& scope, const SummationOrder& order,
                                       Effort effort);

// With next to no search, for calls that are rare.
Candidate likely_candidate(const Scope& scope, const SummationOrder& order);

// The built-in candidate's shape and tilings, for the alignment of another scope, if they fit.
std::optional<Candidate> realigned(const Scope& scope, Candidate candidate);

}  // namespace einloom::detail::tile
