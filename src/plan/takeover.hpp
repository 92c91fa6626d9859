#pragma once

#include "einloom/plan.hpp"

namespace einloom::detail {

// A plan for one execution, which waits for no compiler. Under JitMode::Default it has built-in
// kernels until the operation has recurred enough for specialized ones, and those are ready.
Plan plan_at_once(const Context& context, const Operation& operation,
                  const PlanPreference& preference);

}  // namespace einloom::detail
