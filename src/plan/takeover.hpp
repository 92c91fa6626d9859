// Under JitMode::Default, einsum() waits for no compiler. A step starts on built-in kernels, and
// compiled ones take over once they are ready and have proved faster on the user's own executions.
#pragma once

#include "plan/plan_state.hpp"

namespace einloom::detail {

// A rank or a tuning refers to the JIT's own candidates, so no built-in kernel can serve.
inline bool may_take_over(const PlanPreference& preference) {
  return preference.kernel_rank() == 0 && preference.autotune_mode() == AutotuneMode::None;
}

// Finds the plan's structure, and its JIT counterpart if the context has that already.
void prepare_takeover(const Context& context, const PlanState& builtin);

// For one execution of a prepared plan, which counts toward a compilation.
Kernels kernels_for_now(const Context& context, const Plan& builtin);

}  // namespace einloom::detail
