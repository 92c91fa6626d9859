#pragma once

#include "einloom/plan.hpp"

namespace einloom::detail {

// A rank or a tuning refers to the JIT's own candidates, so no built-in kernel can serve.
inline bool may_take_over(const PlanPreference& preference) {
  return preference.kernel_rank() == 0 && preference.autotune_mode() == AutotuneMode::None;
}

// Lets a built-in plan's JIT counterpart take over at once, if the context has it.
void adopt_cached_specialization(const Context& context, const PlanState& builtin);

// What to run for one execution under JitMode::Default, with no wait for a compiler: the built-in
// plan, until it has recurred enough for specialized kernels and those are ready.
const PlanState& state_for_now(const Context& context, const Plan& builtin);

}  // namespace einloom::detail
