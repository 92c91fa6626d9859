#include "network/greedy.hpp"

#include <algorithm>
#include <limits>
#include <queue>

namespace einloom::detail::network {
namespace {

// A batch mode of thousands of inputs would otherwise make millions of pairs.
constexpr std::size_t kMostNeighboursPerIndex = 8;

class GreedySearch {
 public:
  GreedySearch(Tree& tree, std::minstd_rand* random)
      : tree_(tree),
        random_(random),
        holders_(tree.network().indices.size()),
        paired_with_(2 * static_cast<std::size_t>(tree.input_count()), -1) {
    if (random != nullptr) {
      const double tilt = 0.3 + 1.9 * uniform();
      weight_of_inputs_ = tilt * tilt;
      const double heat = uniform();
      noise_ = 2 * heat * heat;
    }
  }

  // Joins the pairs that `is_wanted` takes.
  template <class Predicate>
  void join_neighbours(Predicate is_wanted) {
    for (const int node : tree_.free_nodes()) {
      add(node);
    }
    while (!pairs_.empty()) {
      const Pair best = pairs_.top();
      pairs_.pop();
      if (is_free(best.left) && is_free(best.right) && is_wanted(best.left, best.right)) {
        add(tree_.join(best.left, best.right));
      }
    }
  }

 private:
  struct Pair {
    double score;
    int left;
    int right;

    // A total order, so that no library's heap decides a tie.
    bool operator<(const Pair& other) const {
      return std::tie(other.score, other.left, other.right) < std::tie(score, left, right);
    }
  };

  // The standard fixes the generator's numbers, but not its distributions'.
  double uniform() { return static_cast<double>((*random_)()) / std::minstd_rand::modulus; }

  bool is_free(int node) const { return tree_[node].parent < 0; }

  double score(int left, int right) {
    const double limit = std::numeric_limits<double>::max() / 64;
    const double growth = std::min(tree_.measure(left, right).first, limit) -
                          weight_of_inputs_ * std::min(tree_[left].size + tree_[right].size, limit);
    return random_ == nullptr ? growth : growth * (1 + noise_ * uniform());
  }

  void add(int node) {
    for (const Leg& leg : tree_[node].legs) {
      auto& holders = holders_[leg.index];
      std::size_t neighbours = 0;
      for (auto* other = holders.end();
           other != holders.begin() && neighbours < kMostNeighboursPerIndex;) {
        if (!is_free(*--other)) {
          holders.erase(other);
          continue;
        }
        ++neighbours;
        if (std::exchange(paired_with_[*other], node) != node) {
          pairs_.push({score(*other, node), *other, node});
        }
      }
      holders.push_back(node);
    }
  }

  Tree& tree_;
  std::minstd_rand* random_;
  double weight_of_inputs_ = 1;
  double noise_ = 0;
  std::vector<SmallVector<int, 4>> holders_;  // by index
  Indices paired_with_;                       // by node, its latest partner
  std::priority_queue<Pair> pairs_;
};

void join_smallest_first(Tree& tree) {
  std::priority_queue<std::pair<double, int>> parts;
  for (const int node : tree.free_nodes()) {
    parts.emplace(-tree[node].size, -node);
  }
  while (parts.size() > 1) {
    const int left = -parts.top().second;
    parts.pop();
    const int joined = tree.join(left, -parts.top().second);
    parts.pop();
    parts.emplace(-tree[joined].size, -joined);
  }
}

}  // namespace

void join_greedily(Tree& tree, std::minstd_rand* random) {
  GreedySearch(tree, random).join_neighbours([](int, int) { return true; });
  // What is left shares no mode.
  join_smallest_first(tree);
}

void absorb_small_tensors(Tree& tree) {
  constexpr double kMostTerms = 1 << 12;
  GreedySearch(tree, nullptr).join_neighbours([&](int left, int right) {
    const auto [size, summed] = tree.measure(left, right);
    return size <= std::max(tree[left].size, tree[right].size) && size * summed <= kMostTerms;
  });
}

}  // namespace einloom::detail::network
