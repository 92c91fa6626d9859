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

}  // namespace

void plan_command(const Options& options) {
  const Case planned("", options.subscripts, options.extents);
  const Plan plan(options.context(), planned.operation(options.type()), options.preference(),
                  options.workspace_bytes());
  if (!options.json) {
    std::cout << plan.explain();
    return;
  }
  const Json facts = {{"algorithm", to_string(plan.algorithm())},
                      {"kernel", plan.kernel()},
                      {"arch", plan.gpu_arch()},
                      {"arithmetic", plan.arithmetic()},
                      {"required_workspace", plan.required_workspace()},
                      {"kernel_rank", plan.kernel_rank()},
                      {"preference", fields_of(options.preference())},
                      {"candidates", candidates_of(plan)}};
  std::cout << facts.dump(2) << '\n';
}

}  // namespace einloom::cli
