// The pedantic family: a thread for each output, for sums in the pedantic order that would leave a
// tile empty.
#include "planner/pedantic/chain.hpp"

namespace einloom::detail::pedantic {
namespace {

std::optional<Strategy> offer(const Inquiry& inquiry, double /*to_beat*/) {
  const Formula& formula = inquiry.problem.formula;
  if (!formula.is_chained || formula.kind == Kind::Map || makes_copies(inquiry.algorithm)) {
    return std::nullopt;
  }
  return chain_strategy(inquiry.problem, inquiry.device);
}

std::vector<KernelSpec> builtins(int /*arch*/) {
  std::vector<KernelSpec> specs(kBuiltins.size());
  std::transform(kBuiltins.begin(), kBuiltins.end(), specs.begin(), spec_of);
  return specs;
}

}  // namespace

extern const Family kFamily = {.name = "pedantic", .builtins = builtins, .offer = offer};

}  // namespace einloom::detail::pedantic
