#include "network/tree.hpp"

#include <algorithm>
#include <numeric>

namespace einloom::detail::network {

Tree::Tree(const Network& network, Objective objective)
    : network_(&network), objective_(objective) {
  nodes_.reserve(2 * network.inputs.size());
  for (const Indices& modes : network.inputs) {
    Node& node = nodes_.emplace_back();
    for (auto mode = modes.begin(); mode != modes.end(); ++mode) {
      if (*mode != kNoIndex && extent(*mode) > 1 && is_open({*mode, 1}) &&
          std::find(modes.begin(), mode, *mode) == mode) {
        node.legs.push_back({*mode, 1});
        node.size *= extent(*mode);
      }
    }
    std::sort(node.legs.begin(), node.legs.end(),
              [](const Leg& left, const Leg& right) { return left.index < right.index; });
  }
}

double Tree::cost() const {
  return std::accumulate(nodes_.begin(), nodes_.end(), 0.0,
                         [](double sum, const Node& node) { return sum + node.cost; });
}

template <class Visit>
void Tree::for_each_leg(int left, int right, Visit visit) const {
  const auto* first = nodes_[left].legs.begin();
  const auto* second = nodes_[right].legs.begin();
  const auto* first_end = nodes_[left].legs.end();
  const auto* second_end = nodes_[right].legs.end();
  while (first != first_end || second != second_end) {
    if (second == second_end || (first != first_end && first->index < second->index)) {
      visit(*first++, true);
    } else if (first == first_end || second->index < first->index) {
      visit(*second++, true);
    } else {
      const Leg shared{first->index, first->holders + second->holders};
      visit(shared, is_open(shared));
      ++first;
      ++second;
    }
  }
}

std::pair<double, double> Tree::measure(int left, int right) const {
  double size = 1;
  double summed = 1;
  for_each_leg(left, right,
               [&](const Leg& leg, bool open) { (open ? size : summed) *= extent(leg.index); });
  return {size, summed};
}

int Tree::join(int left, int right, int node) {
  if (node < 0) {
    node = node_count();
    nodes_.emplace_back();
  }
  Node& joined = nodes_[node];
  joined.left = left;
  joined.right = right;
  joined.size = 1;
  joined.summed = 1;
  joined.legs.clear();
  for_each_leg(left, right, [&](const Leg& leg, bool open) {
    (open ? joined.size : joined.summed) *= extent(leg.index);
    if (open) {
      joined.legs.push_back(leg);
    }
  });
  joined.cost = objective_.cost(joined.size, joined.summed);
  nodes_[left].parent = node;
  nodes_[right].parent = node;
  return node;
}

Indices Tree::free_nodes() const {
  Indices found;
  for (int node = 0; node < node_count(); ++node) {
    if (nodes_[node].parent < 0) {
      found.push_back(node);
    }
  }
  return found;
}

Indices Tree::bottom_up() const {
  Indices order = free_nodes();
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const int child : {nodes_[order[i]].left, nodes_[order[i]].right}) {
      if (child >= input_count()) {
        order.push_back(child);
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

std::vector<double> Tree::peaks() const {
  std::vector<double> found(nodes_.size());
  const auto peak_in_order = [&](int first, int second) {
    return std::max(found[first], kept(first) + found[second]);
  };
  for (const int node : bottom_up()) {
    const auto [left, right] = std::pair(nodes_[node].left, nodes_[node].right);
    found[node] = std::max(std::min(peak_in_order(left, right), peak_in_order(right, left)),
                           kept(left) + kept(right) + kept(node));
  }
  return found;
}

Path Tree::path() const {
  const std::vector<double> most = peaks();
  Indices backward;
  backward.reserve(input_count());
  for (Indices waiting = free_nodes(); !waiting.empty();) {
    const int node = waiting.back();
    waiting.pop_back();
    if (node >= input_count()) {
      backward.push_back(node);
      const auto [left, right] = std::pair(nodes_[node].left, nodes_[node].right);
      const bool swapped = most[right] - kept(right) > most[left] - kept(left);
      waiting.insert(waiting.end(), {swapped ? right : left, swapped ? left : right});
    }
  }
  Indices numbers(nodes_.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<std::pair<int, int>> pairs;
  pairs.reserve(input_count());
  for (auto node = backward.rbegin(); node != backward.rend(); ++node) {
    numbers[*node] = input_count() + static_cast<int>(pairs.size());
    pairs.emplace_back(numbers[nodes_[*node].left], numbers[nodes_[*node].right]);
  }
  return path_of(input_count(), pairs);
}

Path path_of(int inputs, const std::vector<std::pair<int, int>>& pairs) {
  if (inputs == 1) {
    return {{0}};
  }
  Indices list(inputs);
  std::iota(list.begin(), list.end(), 0);
  Path path;
  path.reserve(pairs.size());
  for (const auto& [left, right] : pairs) {
    const auto low = std::lower_bound(list.begin(), list.end(), std::min(left, right));
    const auto high = std::lower_bound(low, list.end(), std::max(left, right));
    path.push_back({static_cast<int>(low - list.begin()), static_cast<int>(high - list.begin())});
    list.erase(high);
    list.erase(low);
    list.push_back(inputs + static_cast<int>(path.size()) - 1);
  }
  return path;
}

}  // namespace einloom::detail::network
