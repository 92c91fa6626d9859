// The search for an order and its cuts, in a network that is too large to try all orders.
#pragma once

#include "network/tree.hpp"

namespace einloom::detail::network {

// A GPU does about this many operations in the time that it writes and reads an element.
constexpr Objective kTimeOnGpu{128};
constexpr double kGpuOperationsPerSecond = 3e13;

struct Goal {
  PathSearch search = PathSearch::Auto;
  double effort = 1;
  double most_elements = std::numeric_limits<double>::infinity();  // of intermediates at once
  double operations_per_second = kGpuOperationsPerSecond;
  Objective objective = kTimeOnGpu;
  std::function<void(double)> progress = {};
};

struct Order {
  Path path;
  std::vector<double> pieces = {};  // by index, how many to cut it into; empty for no cuts
};

// A greedy tree, and then annealed ones for as long as that is likely to pay. The result depends on
// neither the clock nor the number of threads.
Order search_randomly(const Network& network, const Goal& goal);

}  // namespace einloom::detail::network
