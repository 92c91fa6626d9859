#pragma once

#include "network/tree.hpp"

namespace einloom::detail::network {

// Gives the costliest regions of a whole tree their best order, for about that long. A region joins
// up to `part_count` nodes.
void refine(Tree& tree, int part_count, double seconds);

}  // namespace einloom::detail::network
