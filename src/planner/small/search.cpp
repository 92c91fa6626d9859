#include "planner/small/search.hpp"

#include <bit>
#include <limits>
#include <span>

#include "planner/small/cost_model.hpp"

namespace einloom::detail::small {
namespace {

constexpr int kLeastThreads = 64;
constexpr int kMostThreads = kernels::kMostSmallThreads;

int floor_log2(int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(std::max<int64_t>(count, 1)))) -
         1;
}

int slowest_shift(const Candidate& candidate) {
  return candidate.part_bits == 0 ? 0 : floor_log2(candidate.block_slots());
}

// With as many parts as fill the device, while each has a few terms.
Candidate first_guess(const Scope& scope, ThreadShape shape) {
  constexpr int kBusyThreadsPerSm = 512;
  constexpr int kLeastTermsOfPart = 4;
  const int part_bits =
      floor_log2(std::min({scope.device.sm_count * kBusyThreadsPerSm / scope.slots(shape),
                           scope.terms / kLeastTermsOfPart, kMostThreads}));
  return {shape, part_bits, 0, std::max(2 * kLeastThreads, 1 << part_bits), kD};
}

// The parts of a sum are either a warp's fastest lanes, or the block's slowest.
template <class Visit>
void for_each_dealing(const Scope& scope, Candidate candidate, Visit visit) {
  const int slowest = slowest_shift(candidate);
  for (const Tensor leader : {kD, kA, kB}) {
    if (leader != kD && scope.of_threads[leader].empty()) {
      continue;
    }
    candidate.leader = leader;
    for (candidate.part_shift = slowest;; candidate.part_shift = 0) {
      candidate.predicted_seconds = predict_seconds(scope, candidate);
      visit(candidate);
      if (candidate.part_shift == 0) {
        break;
      }
    }
  }
}

}  // namespace

int most_part_bits(const Scope& scope) { return floor_log2(std::min(scope.terms, kMostThreads)); }

Candidate best_candidate(const Scope& scope) {
  Candidate best = first_guess(scope, kThreadShapes[0]);
  best.predicted_seconds = std::numeric_limits<double>::infinity();
  const auto keep_best = [&](const Candidate& candidate) {
    best = candidate.predicted_seconds < best.predicted_seconds ? candidate : best;
  };
  for_each_dealing(scope, best, keep_best);
  // Threads then keep following the same tensor, and only the counts vary.
  const auto attempt = [&](Candidate candidate) {
    candidate.threads = std::max(candidate.threads, candidate.parts());
    candidate.leader = best.leader;
    const bool are_apart = best.part_shift != 0 || best.part_bits == 0;
    candidate.part_shift = are_apart ? slowest_shift(candidate) : 0;
    candidate.predicted_seconds = predict_seconds(scope, candidate);
    const bool gains = candidate.predicted_seconds < best.predicted_seconds;
    keep_best(candidate);
    return gains;
  };
  for (const ThreadShape shape : std::span(kThreadShapes).subspan(1)) {
    if (scope.admits(shape)) {
      attempt(first_guess(scope, shape));
    }
  }
  for (const int step : {1, -1}) {
    Candidate next = best;
    do {
      next.part_bits += step;
    } while (next.part_bits >= 0 && next.part_bits <= most_part_bits(scope) && attempt(next));
  }
  for (const int threads : {kLeastThreads, kMostThreads}) {
    Candidate next = best;
    next.threads = threads;
    attempt(next);
  }
  for_each_dealing(scope, best, keep_best);
  return best;
}

std::vector<Candidate> rank_candidates(const Scope& scope, int part_bits) {
  std::vector<Candidate> all;
  for (const ThreadShape shape : kThreadShapes) {
    for (int threads = std::max(kLeastThreads, 1 << part_bits);
         threads <= kMostThreads && scope.admits(shape); threads *= 2) {
      for_each_dealing(scope, {shape, part_bits, 0, threads, kD},
                       [&](const Candidate& candidate) { all.push_back(candidate); });
    }
  }
  return fastest_first(std::move(all));
}

}  // namespace einloom::detail::small
