#include "einloom/einsum.hpp"

#include "einloom/error.hpp"
#include "einloom/network.hpp"
#include "planner/common/request.hpp"
#include "problem/overlap.hpp"

namespace einloom {

bool may_overlap(const InputView& first, const InputView& second) {
  return detail::overlap(first.data, detail::footprint_of(first.tensor), second.data,
                         detail::footprint_of(second.tensor)) != detail::Overlap::No;
}

void einsum(const Context& context, std::string_view subscripts,
            const std::vector<InputView>& inputs, const OutputView& output,
            const PlanPreference& preference) {
  const Expression expression(subscripts);
  std::vector<TensorDescriptor> tensors;
  std::vector<const void*> pointers;
  for (const InputView& input : inputs) {
    tensors.push_back(input.tensor);
    pointers.push_back(input.data);
  }
  NetworkOptions options{.preference = preference, .compiles_in_background = true};
  NetworkPlan plan(context, expression, tensors, output.tensor, options);
  std::optional<Buffer> buffer;
  try {
    buffer.emplace(context, plan.required_workspace());
  } catch (const Error& error) {
    // Permuted copies only save time, so a plan goes without them if the device has no room.
    if (error.status() != Status::AllocFailed || detail::makes_copies(preference.algorithm())) {
      throw;
    }
    options.memory_limit = plan.intermediate_bytes();
    plan = NetworkPlan(context, expression, tensors, output.tensor, options);
    buffer.emplace(context, plan.required_workspace());
  }
  plan.execute(pointers, output.data, {buffer->data(), buffer->size()});
  context.synchronize();
}

}  // namespace einloom
