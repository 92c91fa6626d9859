// A context's math settings, which fill in for those that a preference leaves open.
#pragma once

#include <atomic>

#include "einloom/operation.hpp"
#include "plan/plan_request.hpp"

namespace einloom::detail {

struct MathSettings {
  std::atomic<MathMode> mode = MathMode::Default;
  std::atomic<DeterministicMode> deterministic_mode = DeterministicMode::Deterministic;
  std::atomic<EmulationStrategy> emulation_strategy = EmulationStrategy::Default;
  std::atomic<int> mantissa_bits = 0;
};

// Throws if the operation cannot keep the math mode's promise.
PlanRequest make_request(const Context& context, const Operation& operation,
                         const PlanPreference& preference, std::size_t workspace_limit);

}  // namespace einloom::detail
