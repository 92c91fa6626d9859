// Simulated annealing of a tree together with its cuts.
#pragma once

#include "network/packed_tree.hpp"
#include "support/interruption.hpp"

namespace einloom::detail::network {

// No run could have more slices, and planning them would take long.
constexpr double kMostPortions = 0x1p256;

// Over all slices.
double total_cost(const PackedTree& tree);

// The best tree on the way that fits in `most_elements`, if any does.
PackedTree anneal(PackedTree tree, double most_elements, int sweeps, std::uint64_t seed,
                  Interruption& interruption);

}  // namespace einloom::detail::network
