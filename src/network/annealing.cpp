#include "network/annealing.hpp"

#include <algorithm>
#include <optional>

namespace einloom::detail::network {
namespace {

// A start that is any hotter forgets the large structure of the first tree.
constexpr double kFirstColdness = 4;
constexpr double kLastColdness = 16;

// Between these shares of the sweeps, the wall comes down to the limit.
constexpr double kFirstCuts = 0.05;
constexpr double kLastCuts = 0.15;

// Half of a round's sweeps belong to its change of a cut.
constexpr int kSweepsPerRound = 8;
constexpr double kColdnessOfCuts = 0.3;  // relative to that of rotations

// The launches of a slice, in operations of a GPU.
constexpr double kCostPerSlice = 1e9;

// By bit, the share of a slice's cost that cutting it would divide. The rest is repeated.
std::vector<double> shares_of_cost(const PackedTree& tree) {
  std::vector<double> shares(std::size_t{64} * tree.factors().words());
  const double whole = tree.cost_of_slice();
  for (int node = tree.leaf_count(); node < tree.node_count(); ++node) {
    if (const double share = tree[node].cost / whole; share > 1e-3) {
      tree.for_each_uncut(tree[node].left, tree[node].right,
                          [&](int bit) { shares[bit] += share; });
    }
  }
  return shares;
}

// By bit, how much cutting it would relieve the steps above the wall.
std::vector<double> reliefs(const PackedTree& tree, double wall) {
  std::vector<double> found(std::size_t{64} * tree.factors().words());
  for (int node = tree.leaf_count(); node < tree.node_count(); ++node) {
    if (tree[node].live <= wall) {
      continue;
    }
    const double excess = rough_log2(tree[node].live / wall) + 0.5;
    for (const int value : {node, tree[node].left, tree[node].right}) {
      if (const double share = tree[value].memory / tree[node].live; share > 0.05) {
        tree.for_each_uncut(value, value, [&](int bit) { found[bit] += excess * share; });
      }
    }
  }
  return found;
}

// Cuts the factor with the most relief for the work that it adds. False if there is none.
bool cut_best_factor(PackedTree& tree, double wall, Draws& draws, int forbidden = -1) {
  const std::vector<double> shares = shares_of_cost(tree);
  const std::vector<double> relief = reliefs(tree, wall);
  int best = -1;
  double best_score = 0;
  for (int bit = 0; bit < std::ssize(relief); ++bit) {
    if (relief[bit] > 0 && bit != forbidden) {
      const double prime = tree.factors().prime_of(bit);
      const double repeated = rough_log2(prime - (prime - 1) * shares[bit]) / rough_log2(prime);
      if (const double score = relief[bit] / (0.1 + repeated) * (1 + 0.3 * draws.uniform());
          score > best_score) {
        best = bit;
        best_score = score;
      }
    }
  }
  if (best < 0 || tree.slices() >= kMostPortions) {
    return false;
  }
  tree.toggle_cut(best);
  return true;
}

void cut_below(PackedTree& tree, double wall, Draws& draws, int forbidden = -1) {
  while (tree.most_live() > wall && cut_best_factor(tree, wall, draws, forbidden)) {
  }
}

// The wall holds for each step alone. The results that wait meanwhile may need further cuts.
void keep_if_better(PackedTree tree, double most_elements, Draws& draws,
                    std::optional<PackedTree>& best) {
  const auto is_better = [&] { return !best || total_cost(tree) < total_cost(*best); };
  while (is_better() && tree.peak() > most_elements &&
         cut_best_factor(tree, std::min(most_elements, 0.7 * tree.most_live()), draws)) {
  }
  if (is_better()) {
    best = std::move(tree);
  }
}

void sweep_times(PackedTree& tree, int sweeps, double coldness, Draws& draws) {
  for (int i = 0; i < sweeps; ++i) {
    tree.sweep(coldness, draws);
  }
}

// Takes a cut back, and lets the tree adapt before and after others take its place.
void offer_other_cut(PackedTree& tree, double wall, double coldness, Draws& draws) {
  PackedTree other = tree;
  const int bit = tree.cuts()[(draws.bits() >> 32) % tree.cuts().size()];
  other.toggle_cut(bit);
  sweep_times(other, kSweepsPerRound / 4, coldness, draws);
  cut_below(other, wall, draws, bit);
  sweep_times(other, kSweepsPerRound / 4, coldness, draws);
  if (draws.accepts(kColdnessOfCuts * coldness, rough_log2(total_cost(other) / total_cost(tree)))) {
    tree = std::move(other);
  }
}

}  // namespace

double total_cost(const PackedTree& tree) {
  return tree.slices() * tree.cost_of_slice() + (tree.slices() - 1) * kCostPerSlice;
}

PackedTree anneal(PackedTree tree, double most_elements, int sweeps, std::uint64_t seed,
                  Interruption& interruption) {
  Draws draws(seed);
  std::optional<PackedTree> best;
  double wall = std::numeric_limits<double>::infinity();
  const int rounds = std::max(sweeps / kSweepsPerRound, 1);
  for (int round = 0; round < rounds && !interruption.is_requested(); ++round) {
    const double done = (round + 1.0) / rounds;
    const double coldness = kFirstColdness + (kLastColdness - kFirstColdness) * done * done;
    if (done > kFirstCuts && wall > most_elements) {
      // The wall's excess falls by equal factors.
      wall = std::min(wall, tree.most_live());
      const double rounds_left = std::max((kLastCuts - done) * rounds, 1.0);
      const double fall = 1 + rough_log2(wall / most_elements) / rounds_left;
      wall = rounds_left == 1 || wall <= most_elements ? most_elements
                                                       : std::max(wall / fall, most_elements);
      tree.set_wall(wall);
    }
    cut_below(tree, wall, draws);
    if (tree.cuts().empty()) {
      sweep_times(tree, kSweepsPerRound / 2, coldness, draws);
    } else {
      offer_other_cut(tree, wall, coldness, draws);
    }
    sweep_times(tree, kSweepsPerRound / 2, coldness, draws);
    if (wall <= most_elements && done > kLastCuts &&
        (!best || total_cost(tree) < total_cost(*best))) {
      keep_if_better(tree, most_elements, draws, best);
    }
  }
  return best ? *best : tree;
}

}  // namespace einloom::detail::network
