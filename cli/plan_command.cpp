#include <iostream>
#include <nlohmann/json.hpp>

#include "cases.hpp"
#include "commands.hpp"

namespace einloom::cli {

void plan_command(const Options& options) {
  const Case planned("", options.subscripts, options.extents);
  const Plan plan(options.context(), planned.operation(options.type()), options.preference());
  const nlohmann::ordered_json facts = {{"algorithm", to_string(plan.algorithm())},
                                        {"kernel", plan.kernel()},
                                        {"arch", plan.gpu_arch()},
                                        {"arithmetic", plan.arithmetic()},
                                        {"required_workspace", plan.required_workspace()}};
  if (options.json) {
    std::cout << facts.dump(2) << '\n';
    return;
  }
  for (const auto& fact : facts.items()) {
    const auto& value = fact.value();
    std::cout << fact.key() << ": " << (value.is_string() ? value.get<std::string>() : value.dump())
              << '\n';
  }
}

}  // namespace einloom::cli
