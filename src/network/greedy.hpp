#pragma once

#include <random>

#include "network/tree.hpp"

namespace einloom::detail::network {

// Completes a tree, always joining the neighbours that free the most
// memory. With `random`, the choice is disturbed.
void join_greedily(Tree& tree, std::minstd_rand* random);

// Makes the steps that are too small to matter and enlarge nothing, such as a gate on one qubit. A
// search then has fewer tensors to order.
void absorb_small_tensors(Tree& tree);

}  // namespace einloom::detail::network
