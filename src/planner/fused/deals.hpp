// Chooses the engine of one step, by what it asks of an SM.
#pragma once

#include "planner/fused/candidate.hpp"

namespace einloom::detail::fused {

// Of one box.
struct StepLoad {
  double wavefronts = 0;  // of shared memory
  double instructions = 0;
  double math_cycles = 0;
  double conversion_cycles = 0;
  double latency_cycles = 0;  // of the warp with the most tasks

  double bound_cycles() const;
};

// `deal` is only valid if the step fits its engine, which a held sum may not.
struct DealtStep {
  Deal deal;
  StepLoad load;
  bool is_valid = false;
};

DealtStep best_deal(const Scope& scope, const Candidate& candidate, int step);

}  // namespace einloom::detail::fused
