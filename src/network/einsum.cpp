#include "einloom/einsum.hpp"

#include "plan/takeover.hpp"
#include "planner/strategy.hpp"
#include "support/fail.hpp"

namespace einloom {
namespace {

// Permuted copies only save time, so a plan goes without them if the device has no room.
Buffer workspace_for(const Context& context, const Plan& plan, const PlanPreference& preference) {
  try {
    return {context, plan.required_workspace()};
  } catch (const Error& error) {
    const bool dispensable =
        !detail::makes_copies(preference.algorithm()) && detail::makes_copies(plan.algorithm());
    if (error.status() != Status::AllocFailed || !dispensable) {
      throw;
    }
    return {context, 0};
  }
}

}  // namespace

void einsum(const Context& context, std::string_view subscripts,
            const std::vector<InputView>& inputs, const OutputView& output,
            const PlanPreference& preference) {
  if (inputs.empty() || inputs.size() > 2) {
    detail::fail(Status::NotSupported, "this release takes one or two inputs, not ", inputs.size());
  }
  const Expression expression(subscripts);
  const bool unary = inputs.size() == 1;
  const Operation operation =
      unary ? Operation(expression.reduction(inputs[0].tensor, output.tensor))
            : expression.contraction(inputs[0].tensor, inputs[1].tensor, output.tensor);
  const Plan plan = detail::plan_at_once(context, operation, preference);
  const Buffer buffer = workspace_for(context, plan, preference);
  const Workspace workspace{buffer.data(), buffer.size()};
  if (unary) {
    plan.reduce(1, inputs[0].data, 0, nullptr, output.data, workspace);
  } else {
    plan.execute(1, inputs[0].data, inputs[1].data, 0, nullptr, output.data, workspace);
  }
  context.synchronize();
}

}  // namespace einloom
