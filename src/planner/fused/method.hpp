#pragma once

#include "planner/common/family.hpp"
#include "planner/fused/candidate.hpp"

namespace einloom::detail::fused {

// Whether the kernel can run the problem as a group of one step, however slowly.
bool can_run(const Problem& problem);

// Nothing if the candidate turns out not to fit. Kernels of this strategy differ only in their
// team and buffers.
std::optional<Strategy> strategy_with(const Scope& scope, const Candidate& candidate);

}  // namespace einloom::detail::fused
