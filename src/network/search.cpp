#include "network/search.hpp"

#include <cmath>
#include <mutex>

#include "network/annealing.hpp"
#include "network/bisection.hpp"
#include "network/greedy.hpp"
#include "network/refining.hpp"
#include "support/parallel.hpp"

namespace einloom::detail::network {
namespace {

// Times are estimates for one core.
constexpr double kFirstRefiningSecondsPerInput = 1.5e-6;
constexpr double kStartSecondsPerLeaf = 1.5e-5;
constexpr double kRotationSeconds = 25e-9;
constexpr double kRotationSecondsPerWord = 2.5e-9;
constexpr double kLeastSecondsToSpread = 1e-3;

constexpr double kAutoShareOfRun = 0.25;
constexpr double kThoroughSecondsPerPair = 2e-4;
constexpr double kMostThoroughSeconds = 10;

constexpr double kLeastSweeps = 32;
// Beyond this, more trees gain more than longer annealing does.
constexpr double kMostSweeps = 1 << 16;
constexpr double kTreesPerRound = 32;

// The legs of larger networks would take too much memory as bits.
constexpr int kMostWords = 256;

class RandomSearch {
 public:
  RandomSearch(const Network& network, const Goal& goal)
      : goal_(goal), best_(network, goal.objective), parts_(best_) {
    join_greedily(best_, nullptr);
    refine(best_, 6, kFirstRefiningSecondsPerInput * best_.input_count());
    cost_ = best_.cost();
    fits_ = std::isinf(goal.most_elements) || best_.peak() <= goal.most_elements;
    leaves_ = best_.input_count();
  }

  Order run() {
    if (!fits_ || budget() >= seconds_of_tree(kLeastSweeps, 1)) {
      absorb_small_tensors(parts_);
      leaves_ = static_cast<double>(parts_.free_nodes().size());
      if (const ExtentFactors factors(parts_);
          leaves_ > 2 && factors.words() > 0 && factors.words() <= kMostWords) {
        anneal_in_rounds(factors);
      }
    }
    return {best_.path(), pieces_};
  }

 private:
  struct Result {
    PackedTree tree;
    std::size_t number;
  };

  double seconds_of_tree(double sweeps, int words) const {
    return leaves_ *
           (kStartSecondsPerLeaf + sweeps * (kRotationSeconds + kRotationSecondsPerWord * words));
  }

  double budget() const {
    const double most = std::min(kThoroughSecondsPerPair * leaves_ * leaves_, kMostThoroughSeconds);
    const double repaid = kAutoShareOfRun * cost_ / goal_.operations_per_second;
    return goal_.effort * (goal_.search == PathSearch::Thorough ? most : std::min(repaid, most));
  }

  // Each round takes three times as long as all before it, since each lowers the budget of Auto.
  void anneal_in_rounds(const ExtentFactors& factors) {
    const double least = seconds_of_tree(kLeastSweeps, factors.words());
    const double per_sweep = seconds_of_tree(1, factors.words()) - seconds_of_tree(0, 0);
    bool has_reported = false;
    const std::function<void()> poll = [&] {
      has_reported = true;
      goal_.progress(std::min(done_ / std::max(budget(), least), 0.99));
    };
    const Watch watch(goal_.progress ? &poll : nullptr);
    for (double spent = 0; !fits_ || budget() - spent >= std::max(least, spent / 4);) {
      const double left = budget() - spent;
      const double wanted = std::max(3 * spent, 2 * least);
      const double seconds = std::max(left < 1.5 * wanted ? left : wanted, least);
      const double few = std::clamp(std::sqrt(seconds / least), 1.0, kTreesPerRound);
      const double trees = std::round(std::max(few, seconds / per_sweep / kMostSweeps));
      const double sweeps = (seconds / trees - seconds_of_tree(0, 0)) / per_sweep;
      run_round(factors, static_cast<std::size_t>(trees),
                static_cast<int>(std::max(sweeps, kLeastSweeps)), seconds);
      spent += seconds;
    }
    if (has_reported) {
      goal_.progress(1);
    }
  }

  void run_round(const ExtentFactors& factors, std::size_t trees, int sweeps, double seconds) {
    Interruption interruption;
    std::mutex mutex;
    std::optional<Result> winner;
    in_parallel(trees, seconds >= kLeastSecondsToSpread, [&](std::size_t i) {
      if (interruption.is_requested()) {
        return;
      }
      PackedTree tree = anneal(start(factors, started_ + i), goal_.most_elements, sweeps,
                               started_ + i, interruption);
      const std::lock_guard lock(mutex);
      done_ = done_ + seconds / static_cast<double>(trees);
      if (!winner ||
          std::pair(total_cost(tree), i) < std::pair(total_cost(winner->tree), winner->number)) {
        winner = {std::move(tree), i};
      }
    });
    interruption.rethrow();
    started_ += trees;
    consider(winner->tree, seconds / 16);
  }

  // Bisection suits circuits and lattices, and greedy trees suit networks of uneven extents.
  PackedTree start(const ExtentFactors& factors, std::size_t number) const {
    std::minstd_rand random(static_cast<std::uint32_t>(Draws(number).bits() >> 33));
    Tree tree = parts_;
    if (number % 2 == 0) {
      join_greedily(tree, &random);
    } else {
      join_by_bisection(tree, random);
    }
    return {factors, parts_, tree};
  }

  void consider(const PackedTree& annealed, double seconds_to_refine) {
    Tree tree = parts_;
    annealed.unpack_into(tree);
    const bool is_cut = !annealed.cuts().empty();
    if (!is_cut) {
      Tree refined = tree;
      refine(refined, 8, seconds_to_refine);
      if (refined.peak() <= goal_.most_elements) {
        tree = std::move(refined);
      }
    }
    if (const double cost = is_cut ? total_cost(annealed) : tree.cost(); !fits_ || cost < cost_) {
      best_ = std::move(tree);
      pieces_ = is_cut ? annealed.pieces() : std::vector<double>();
      cost_ = cost;
      fits_ = true;
    }
  }

  const Goal& goal_;
  Tree best_;
  std::vector<double> pieces_;
  double cost_ = 0;
  bool fits_ = false;
  Tree parts_;
  double leaves_ = 0;
  std::size_t started_ = 0;
  std::atomic<double> done_ = 0;  // the seconds of the trees that are finished
};

}  // namespace

Order search_randomly(const Network& network, const Goal& goal) {
  return RandomSearch(network, goal).run();
}

}  // namespace einloom::detail::network
