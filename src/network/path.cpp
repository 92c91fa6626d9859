#include "network/path.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "network/annealing.hpp"
#include "network/greedy.hpp"
#include "network/optimal.hpp"
#include "support/fail.hpp"

namespace einloom::detail::network {
namespace {

// A GPU does about this many operations in the time that it writes and reads an element.
constexpr Objective kTimeOnGpu{128};
constexpr double kOperationsOnChip = 24;  // the same in shared memory
constexpr double kOperationsPerSecond = 3e13;

// A search never reads a clock, so that its result repeats. These estimate its time.
constexpr double kGreedySecondsPerInput = 1e-6;
constexpr double kSweepSecondsPerInput = 2e-7;
constexpr double kAutoSecondsPerInput = 1.5e-6;
constexpr double kAutoShareOfRun = 0.2;
constexpr double kMostAutoSeconds = 0.25;
constexpr double kThoroughSeconds = 2;

double exact_seconds(int parts) {
  double subsets = 1;
  for (int i = 0; i < parts; ++i) {
    subsets *= 3;
  }
  return 2e-6 + 1.5e-9 * subsets;
}

Indices first_numbers(int count) {
  Indices numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// In the best order if that can be found, else from left to right.
int join_all(Tree& tree, const Indices& parts, int most_exact) {
  OptimalOrder order;
  if (parts.size() > 2 && std::ssize(parts) <= most_exact &&
      std::isfinite(order.solve(tree, parts))) {
    Indices none;
    return order.apply(tree, parts, none);
  }
  return std::accumulate(parts.begin() + 1, parts.end(), parts[0],
                         [&](int left, int right) { return tree.join(left, right); });
}

// A greedy tree whose costliest regions are reordered exactly. While the contraction is long enough
// to repay it, randomized greedy trees follow, each annealed for longer than the last.
class RandomSearch {
 public:
  RandomSearch(const Network& network, bool thorough)
      : best_(network, kTimeOnGpu), thorough_(thorough) {}

  Path run() {
    const int count = best_.input_count();
    join_greedily(best_, nullptr);
    refine(best_, 6, kAutoSecondsPerInput * count);
    std::minstd_rand random;
    double spent = 0;
    for (int sweeps = 64;; sweeps = std::min(2 * sweeps, 4096)) {
      const double seconds = count * (kGreedySecondsPerInput + sweeps * kSweepSecondsPerInput);
      spent += 1.25 * seconds;
      if (spent > budget()) {
        return best_.path();
      }
      Tree tree(best_.network(), kTimeOnGpu);
      join_greedily(tree, &random);
      anneal(tree, sweeps, random);
      refine(tree, 8, seconds / 4);
      if (tree.cost() < best_.cost()) {
        best_ = std::move(tree);
      }
    }
  }

 private:
  double budget() const {
    const double repaid = kAutoShareOfRun * best_.cost() / kOperationsPerSecond;
    return thorough_ ? kThoroughSeconds : std::min(repaid, kMostAutoSeconds);
  }

  // The costliest neighbours of `node`, with the highest of them first; and the nodes below them.
  static std::pair<Indices, Indices> region_around(const Tree& tree, int node, int part_count) {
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

  void refine(Tree& tree, int part_count, double seconds) {
    // A region of cheap nodes cannot gain much.
    constexpr double kLeastShare = 1.0 / 32;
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
      const bool gains = order_.solve(tree, parts) < 0.999 * cost;
      settled[next] = 1;
      if (gains) {
        for (const int node : inner) {
          settled[node] = 0;
        }
        order_.apply(tree, parts, inner);
      }
    }
  }

  Tree best_;
  bool thorough_;
  OptimalOrder order_;
};

}  // namespace

Path search_path(const Network& network, PathSearch search) {
  from_integer<PathSearch>(static_cast<int64_t>(search));
  const auto count = static_cast<int>(network.inputs.size());
  if (count <= 2) {
    return {first_numbers(count)};
  }
  if (search == PathSearch::Optimal && count > kMostOptimalParts) {
    fail(Status::NotSupported, "the optimal search takes at most ", kMostOptimalParts,
         " inputs, not ", count, "; use thorough");
  }
  const int most_exact[] = {9, 0, kMostOptimalParts, 15, 0};  // by search
  const int exact = most_exact[static_cast<int>(search)];
  if (count > exact && (search == PathSearch::Auto || search == PathSearch::Thorough)) {
    return RandomSearch(network, search == PathSearch::Thorough).run();
  }
  Tree tree(network, search == PathSearch::Optimal ? Objective{} : kTimeOnGpu);
  if (search == PathSearch::Greedy) {
    join_greedily(tree, nullptr);
  } else {
    join_all(tree, first_numbers(count), exact);
  }
  return tree.path();
}

std::optional<Path> search_path_on_chip(const Network& network, bool is_complex) {
  constexpr int kMostInputs = 12;
  const auto count = static_cast<int>(network.inputs.size());
  if (count > kMostInputs) {
    return std::nullopt;
  }
  Tree tree(network, {kOperationsOnChip / (is_complex ? 4 : 1)});
  join_all(tree, first_numbers(count), kMostInputs);
  return tree.path();
}

Pairs pairs_of(const Network& network, const Path& path) {
  constexpr int kMostExactInEntry = 12;
  Tree tree(network, kTimeOnGpu);
  Indices list = first_numbers(tree.input_count());
  for (std::size_t entry = 0; entry < path.size(); ++entry) {
    Indices parts;
    for (const int position : path[entry]) {
      if (position < 0 || position >= std::ssize(list)) {
        reject("entry ", entry + 1, " of the path names position ", position, ", but ", list.size(),
               " operands are left then");
      }
      if (list[position] < 0) {
        reject("entry ", entry + 1, " of the path names position ", position, " twice");
      }
      parts.push_back(std::exchange(list[position], -1));
    }
    if (parts.empty()) {
      reject("entry ", entry + 1, " of the path is empty");
    }
    std::erase(list, -1);
    list.push_back(join_all(tree, parts, kMostExactInEntry));
  }
  if (list.size() != 1) {
    reject("the path ends with ", list.size(), " operands left, not with one");
  }
  Pairs pairs;
  for (int node = tree.input_count(); node < tree.node_count(); ++node) {
    pairs.emplace_back(std::minmax(tree[node].left, tree[node].right));
  }
  return pairs;
}

}  // namespace einloom::detail::network

einloom::Path einloom::find_path(const Expression& expression,
                                 const std::vector<TensorDescriptor>& inputs, PathSearch search) {
  return detail::network::search_path({expression, inputs}, search);
}
