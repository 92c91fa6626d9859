// The first decision: the algorithm, the family and the order of summation. It is made once for a
// plan, and all of the plan's candidates follow it.
#pragma once

#include "planner/common/family.hpp"

namespace einloom::detail {

// Throws if the algorithm does not apply, or does not fit in the workspace.
Strategy choose_strategy(const Problem& problem, const GpuRequest& request);

// Both are nothing if no family can run the group.
std::optional<Strategy> offer_for_group(const Group& group, const GpuRequest& request);
std::optional<double> forecast(const Group& group, const GpuRequest& request);

// By piece.
std::vector<Strategy> choose_strategies(const Task& task, const GpuRequest& request);

// Pieces run one after the other, so they share the workspace.
std::size_t workspace_bytes_of(const std::vector<Strategy>& strategies);

double predicted_seconds_of(const std::vector<Strategy>& strategies);

}  // namespace einloom::detail
