// From a problem and a device model to ranked candidates. Pure host arithmetic.
#pragma once

#include <vector>

#include "planner/candidate.hpp"

namespace einloom::detail {

// Depends on nothing but its arguments: not on JIT, alignment or kernel rank.
SummationOrder choose_summation_order(const Problem& problem, const DeviceModel& device,
                                      std::size_t workspace_limit);

// The partial sums of all splits, packed. The same for every candidate of the order.
std::size_t workspace_bytes(const Problem& problem, const Arithmetic& arithmetic, int64_t splits);

// The fastest first. Never empty.
std::vector<Candidate> rank_candidates(const PlanningScope& scope, const SummationOrder& order);

}  // namespace einloom::detail
