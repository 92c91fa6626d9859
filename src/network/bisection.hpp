#pragma once

#include <random>

#include "network/tree.hpp"

namespace einloom::detail::network {

// Completes a tree from the top: it splits the network where few modes cross, and then each part.
void join_by_bisection(Tree& tree, std::minstd_rand& random);

}  // namespace einloom::detail::network
