#include "einloom/einsum.hpp"

#include "einloom/plan.hpp"
#include "support/fail.hpp"

namespace einloom {

void einsum(const Context& context, std::string_view subscripts,
            const std::vector<InputView>& inputs, const OutputView& output,
            const PlanPreference& preference) {
  if (inputs.size() != 2) {
    detail::fail(Status::NotSupported, "this release contracts exactly two inputs, not ",
                 inputs.size());
  }
  const Plan plan(
      context,
      Expression(subscripts).contraction(inputs[0].tensor, inputs[1].tensor, output.tensor),
      preference);
  const Buffer workspace(context, plan.required_workspace());
  plan.execute(1, inputs[0].data, inputs[1].data, 0, nullptr, output.data,
               {workspace.data(), workspace.size()});
  context.synchronize();
}

}  // namespace einloom
