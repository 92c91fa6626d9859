// The order in which threads take each step's modes, and the layouts that suit it.
#pragma once

#include "planner/fused/banks.hpp"

namespace einloom::detail::fused {

struct StepOrder {
  Digits lanes;    // the rows on tensor cores, and else the slots
  Digits columns;  // these two only on tensor cores
  Digits batch;
  Digits terms;  // the order of summation
};

struct Arrangement {
  std::vector<StepOrder> steps;
  std::vector<Placement> values;
};

Arrangement arrange(const Scope& scope, const Candidate& candidate, double most_padding);

// Of a tensor's box, in its order.
Digits digits_in_memory(const Scope& scope, const Box& box, int value);

}  // namespace einloom::detail::fused
