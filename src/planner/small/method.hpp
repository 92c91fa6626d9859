#pragma once

#include "planner/common/family.hpp"
#include "planner/small/candidate.hpp"

namespace einloom::detail::small {

// It follows the candidate's order of summation, and a quick plan takes the candidate itself.
Strategy strategy_with(const Candidate& candidate);

}  // namespace einloom::detail::small
