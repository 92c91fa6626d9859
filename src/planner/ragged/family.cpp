// The ragged family: block-sparse steps, which program.hpp plans. It has no offer for dense ones.
#include "planner/common/family.hpp"

#include "planner/ragged/builtins.hpp"

namespace einloom::detail::ragged {
namespace {

std::optional<Strategy> offer(const Inquiry& /*inquiry*/, double /*to_beat*/) {
  return std::nullopt;
}

std::vector<KernelSpec> builtins(int arch) {
  std::vector<KernelSpec> specs;
  for (const ElementType type : kTypes) {
    specs.push_back(list_spec(type));
    specs.push_back(product_spec(variant_for(type, false, arch)));
    if (has_large_blocks(arch)) {
      specs.push_back(product_spec(variant_for(type, true, arch)));
    }
  }
  return specs;
}

}  // namespace

extern const Family kFamily = {.name = "ragged", .builtins = builtins, .offer = offer};

}  // namespace einloom::detail::ragged
