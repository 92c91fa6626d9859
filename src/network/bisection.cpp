#include "network/bisection.hpp"

#include <algorithm>
#include <array>

#include "network/packed_tree.hpp"

namespace einloom::detail::network {
namespace {

class Bisection {
 public:
  Bisection(Tree& tree, std::minstd_rand& random)
      : tree_(tree),
        random_(random),
        least_share_(0.15 + 0.3 * uniform()),
        holders_(tree.network().indices.size()) {}

  int join(const Indices& parts) {
    if (parts.size() == 1) {
      return parts[0];
    }
    const std::array<Indices, 2> halves = split(parts);
    const int left = join(halves[0]);
    return tree_.join(left, join(halves[1]));
  }

 private:
  double uniform() { return static_cast<double>(random_()) / std::minstd_rand::modulus; }

  void count(int part, int side, int change) {
    for (const Leg& leg : tree_[part].legs) {
      holders_[leg.index][side] += change;
    }
  }

  // How much the crossing modes grow if the part changes sides, in units of its typical mode.
  double growth(int part, int side) const {
    double bits = 0;
    for (const Leg& leg : tree_[part].legs) {
      const std::array<int, 2>& holders = holders_[leg.index];
      bits += rough_log2(tree_.extent(leg.index)) *
              ((holders[side] > 1 ? 1 : 0) - (holders[1 - side] > 0 ? 1 : 0));
    }
    return bits * static_cast<double>(tree_[part].legs.size()) /
           std::max(rough_log2(tree_[part].size), 1.0);
  }

  // By simulated annealing, from a random split.
  std::array<Indices, 2> split(const Indices& parts) {
    const auto all = static_cast<int>(parts.size());
    const int least = std::max(1, static_cast<int>(least_share_ * all));
    Indices sides(parts.size());
    std::array sizes = {0, 0};
    for (int i = 0; i < all; ++i) {
      sides[i] = i % 2;
      ++sizes[sides[i]];
      count(parts[i], sides[i], 1);
    }
    const int sweeps = std::min(2 * all, 256);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      const double coldness = 1 + 3.0 * sweep / sweeps;
      for (int i = 0; i < all; ++i) {
        const int side = sides[i];
        // Without this pull, one side would soon shrink to its least.
        const double pull =
            2.0 * (sizes[1 - side] - sizes[side]) / all * (1 - 1.0 * sweep / sweeps);
        if (sizes[side] > least &&
            coldness * (growth(parts[i], side) + pull) < -rough_log2(uniform())) {
          count(parts[i], side, -1);
          count(parts[i], 1 - side, 1);
          --sizes[side];
          ++sizes[sides[i] = 1 - side];
        }
      }
    }
    std::array<Indices, 2> halves;
    for (int i = 0; i < all; ++i) {
      count(parts[i], sides[i], -1);
      halves[sides[i]].push_back(parts[i]);
    }
    return halves;
  }

  Tree& tree_;
  std::minstd_rand& random_;
  double least_share_;
  std::vector<std::array<int, 2>> holders_;  // by index and side; all zero between splits
};

}  // namespace

void join_by_bisection(Tree& tree, std::minstd_rand& random) {
  Bisection(tree, random).join(tree.free_nodes());
}

}  // namespace einloom::detail::network
