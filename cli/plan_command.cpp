#include <iostream>
#include <nlohmann/json.hpp>

#include "cases.hpp"
#include "commands.hpp"

namespace einloom::cli {
namespace {

using Json = nlohmann::ordered_json;

Json candidates_of(const Plan& plan) {
  Json list = Json::array();
  for (const KernelCandidate& candidate : plan.candidates()) {
    const auto& seconds = candidate.predicted_seconds;
    list.push_back({{"rank", list.size()},
                    {"kernel", candidate.kernel},
                    {"tile", candidate.tile},
                    {"loader", candidate.loader},
                    {"predicted_seconds", seconds ? Json(*seconds) : Json()}});
  }
  return list;
}

Json fields_of(const PlanPreference& preference) {
  return {{"autotune_mode", to_string(preference.autotune_mode())},
          {"cache_mode", to_string(preference.cache_mode())},
          {"incremental_count", preference.incremental_count()},
          {"algorithm", to_string(preference.algorithm())},
          {"kernel_rank", preference.kernel_rank()},
          {"jit_mode", to_string(preference.jit_mode())},
          {"gpu_arch", preference.gpu_arch()},
          {"math_mode", to_string(preference.math_mode())},
          {"deterministic_mode", to_string(preference.deterministic_mode())},
          {"emulation_strategy", to_string(preference.emulation_strategy())},
          {"mantissa_bits", preference.mantissa_bits()}};
}

Json facts_of(const Plan& plan) {
  return {{"algorithm", to_string(plan.algorithm())},
          {"kernel", plan.kernel()},
          {"arch", plan.gpu_arch()},
          {"arithmetic", plan.arithmetic()},
          {"required_workspace", plan.required_workspace()},
          {"kernel_rank", plan.kernel_rank()}};
}

void show_operation(const Plan& plan, const Options& options) {
  if (!options.json) {
    std::cout << plan.explain();
    return;
  }
  Json facts = facts_of(plan);
  facts["preference"] = fields_of(options.preference());
  facts["candidates"] = candidates_of(plan);
  std::cout << facts.dump(2) << '\n';
}

void show_network(const NetworkPlan& plan, const Expression& expanded, const Options& options) {
  if (!options.json) {
    std::cout << plan.explain();
    return;
  }
  const std::vector<NetworkStep> steps = plan.steps();
  Json facts = steps.empty() ? Json{{"algorithm", "gett"},
                                    {"kernel", "none"},
                                    {"arch", options.arch},
                                    {"arithmetic", "none"}}
                             : facts_of(steps.back().plan);
  facts["required_workspace"] = plan.required_workspace();
  facts["intermediate_bytes"] = plan.intermediate_bytes();
  facts["preference"] = fields_of(options.preference());
  facts["path"] = plan.path();
  facts["flops"] = plan.flops();
  facts["slices"] = plan.slice_count();
  facts["sliced_modes"] = Json::object();
  for (const SlicedMode& mode : plan.sliced_modes()) {
    facts["sliced_modes"][expanded.label_name(mode.label)] = mode.chunk;
  }
  facts["steps"] = Json::array();
  for (const NetworkStep& step : steps) {
    facts["steps"].push_back(facts_of(step.plan));
    facts["steps"].back()["subscripts"] = step.subscripts;
  }
  std::cout << facts.dump(2) << '\n';
}

}  // namespace

void plan_command(const Options& options) {
  const Expression expression(options.subscripts);
  const std::vector<TensorDescriptor> inputs =
      options.shapes.empty() ? Case("", options.subscripts, options.extents).inputs(options.type())
                             : parse_shapes(options.shapes, options.type());
  const TensorDescriptor output = expression.result(inputs);
  const NetworkOptions network = options.network();
  if (options.svg) {
    std::cout << NetworkPlan(options.context(), expression, inputs, output, network).picture();
    return;
  }
  if (inputs.size() > 2) {
    std::vector<std::size_t> ranks(inputs.size());
    std::transform(inputs.begin(), inputs.end(), ranks.begin(),
                   [](const TensorDescriptor& input) { return input.rank(); });
    show_network({options.context(), expression, inputs, output, network},
                 expression.expanded(ranks), options);
    return;
  }
  const Operation operation = inputs.size() == 1
                                  ? Operation(expression.reduction(inputs[0], output))
                                  : expression.contraction(inputs[0], inputs[1], output);
  show_operation({options.context(), operation, network.preference, network.memory_limit}, options);
}

}  // namespace einloom::cli
