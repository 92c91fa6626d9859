#include "network/path.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "network/greedy.hpp"
#include "network/optimal.hpp"
#include "support/fail.hpp"

namespace einloom::detail::network {
namespace {

// As kTimeOnGpu, for intermediates in shared memory.
constexpr double kOperationsOnChip = 24;

constexpr double kMostEffort = 1e6;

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

int most_exact_inputs(PathSearch search) {
  return std::array{9, 0, kMostOptimalParts, 15, 0}[static_cast<int>(search)];
}

}  // namespace

bool searches_randomly(const Network& network, PathSearch search) {
  return (search == PathSearch::Auto || search == PathSearch::Thorough) &&
         std::ssize(network.inputs) > most_exact_inputs(search);
}

Order search_order(const Network& network, const Goal& goal) {
  const PathSearch search = from_integer<PathSearch>(static_cast<int64_t>(goal.search));
  if (!(goal.effort >= 0 && goal.effort <= kMostEffort)) {
    reject("the effort of a search is from 0 to ", kMostEffort, ", not ", goal.effort);
  }
  const auto count = static_cast<int>(network.inputs.size());
  if (count <= 2) {
    return {{first_numbers(count)}};
  }
  if (search == PathSearch::Optimal && count > kMostOptimalParts) {
    fail(Status::NotSupported, "the optimal search takes at most ", kMostOptimalParts,
         " inputs, not ", count, "; use thorough");
  }
  if (searches_randomly(network, search)) {
    return search_randomly(network, goal);
  }
  Tree tree(network, search == PathSearch::Optimal ? Objective{} : kTimeOnGpu);
  if (search == PathSearch::Greedy) {
    join_greedily(tree, nullptr);
  } else {
    join_all(tree, first_numbers(count), most_exact_inputs(search));
  }
  return {tree.path()};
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
                                 const std::vector<TensorDescriptor>& inputs, PathSearch search,
                                 double effort, const SearchProgress& progress) {
  return detail::network::search_order({expression, inputs},
                                       {.search = search, .effort = effort, .progress = progress})
      .path;
}
