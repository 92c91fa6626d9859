// An order for one large tensor that many small ones are applied to, as gates are to a state.
#pragma once

#include "network/path.hpp"

namespace einloom::detail::network {

struct PassRules {
  double box_elements;  // that a fused group can hold of the large tensor
  double run_elements;  // of those, that must lie side by side in memory
  double most_terms;    // of a small operand that several have been merged into
};

// Takes the small operands in passes that each touch few of the large one's modes, so that a pass
// can run as one group. `layout` is the large input's indices, the outermost first. Nothing unless
// every operand can be applied without making the large tensor larger.
std::optional<Pairs> pairs_in_passes(const Network& network, int large, const Indices& layout,
                                     const PassRules& rules);

}  // namespace einloom::detail::network
