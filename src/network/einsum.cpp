#include "einloom/einsum.hpp"

#include <bit>

#include "einloom/error.hpp"
#include "einloom/network.hpp"
#include "planner/common/request.hpp"
#include "problem/overlap.hpp"

namespace einloom {
namespace {

bool can_allocate(const Context& context, std::size_t bytes) {
  try {
    return Buffer(context, bytes).size() == bytes;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool may_overlap(const InputView& first, const InputView& second) {
  return detail::overlap(first.data, detail::footprint_of(first.tensor), second.data,
                         detail::footprint_of(second.tensor)) != detail::Overlap::No;
}

std::pair<NetworkPlan, Buffer> plan_with_workspace(const Context& context,
                                                   const Expression& expression,
                                                   const std::vector<TensorDescriptor>& inputs,
                                                   const TensorDescriptor& output,
                                                   NetworkOptions options) {
  constexpr std::size_t kLeastRoom = 1 << 20;
  options.fits_device = true;
  const NetworkPlan plan(context, expression, inputs, output, options);
  try {
    return {plan, Buffer(context, plan.required_workspace())};
  } catch (const Error& error) {
    if (error.status() != Status::AllocFailed || plan.required_workspace() <= kLeastRoom ||
        detail::makes_copies(options.preference.algorithm())) {
      throw;
    }
  }
  options.memory_limit = plan.intermediate_bytes();
  if (options.memory_limit < plan.required_workspace() &&
      can_allocate(context, options.memory_limit)) {
    // The rest of the workspace only saves time.
    options.path = plan.path();
    options.sliced_modes = plan.sliced_modes();
  } else {
    options.memory_limit = std::bit_floor(plan.required_workspace() - 1);
    while (options.memory_limit > kLeastRoom && !can_allocate(context, options.memory_limit)) {
      options.memory_limit /= 2;
    }
  }
  return plan_with_workspace(context, expression, inputs, output, std::move(options));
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
  const auto [plan, buffer] =
      plan_with_workspace(context, expression, tensors, output.tensor,
                          {.preference = preference, .compiles_in_background = true});
  plan.execute(pointers, output.data, {buffer.data(), buffer.size()});
  context.synchronize();
}

}  // namespace einloom
