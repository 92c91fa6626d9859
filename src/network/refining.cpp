#include "network/refining.hpp"

#include <algorithm>

#include "network/optimal.hpp"

namespace einloom::detail::network {
namespace {

double exact_seconds(int parts) {
  double subsets = 1;
  for (int i = 0; i < parts; ++i) {
    subsets *= 3;
  }
  return 2e-6 + 1.5e-9 * subsets;
}

// The costliest neighbours of `node`, with the highest of them first; and the nodes below them.
std::pair<Indices, Indices> region_around(const Tree& tree, int node, int part_count) {
  Indices inner = {node};
  Indices parts = {tree[node].left, tree[node].right};
  while (std::ssize(parts) < part_count) {
    const auto below = std::max_element(parts.begin(), parts.end(), [&](int left, int right) {
      return tree[left].cost < tree[right].cost;
    });
    const int above = tree[inner[0]].parent;
    if (above >= 0 && tree[above].cost > tree[*below].cost) {
      parts.push_back(tree[above].left + tree[above].right - inner[0]);
      inner.insert(inner.begin(), above);
    } else if (*below >= tree.input_count()) {
      const int opened = inner.emplace_back(*below);
      *below = tree[opened].left;
      parts.push_back(tree[opened].right);
    } else {
      break;
    }
  }
  return {inner, parts};
}

}  // namespace

void refine(Tree& tree, int part_count, double seconds) {
  // A region of cheap nodes cannot gain much.
  constexpr double kLeastShare = 1.0 / 32;
  OptimalOrder order;
  std::vector<char> settled(tree.node_count());
  while (seconds > 0) {
    int next = -1;
    double most = 0;
    for (int node = tree.input_count(); node < tree.node_count(); ++node) {
      most = std::max(most, tree[node].cost);
      next = settled[node] == 0 && (next < 0 || tree[node].cost > tree[next].cost) ? node : next;
    }
    if (next < 0 || tree[next].cost < kLeastShare * most) {
      return;
    }
    auto [inner, parts] = region_around(tree, next, part_count);
    double cost = 0;
    for (const int node : inner) {
      cost += tree[node].cost;
    }
    seconds -= exact_seconds(static_cast<int>(parts.size())) + 2e-9 * tree.input_count();
    const bool gains = order.solve(tree, parts) < 0.999 * cost;
    settled[next] = 1;
    if (gains) {
      for (const int node : inner) {
        settled[node] = 0;
      }
      order.apply(tree, parts, inner);
    }
  }
}

}  // namespace einloom::detail::network
