// Small problems would leave most of the planner's strategies unused, so tests can force one.
#pragma once

#include "planner/box/method.hpp"
#include "planner/fused/method.hpp"
#include "planner/fused/search.hpp"
#include "planner/gpu_program.hpp"
#include "planner/pedantic/chain.hpp"
#include "planner/small/method.hpp"
#include "planner/small/search.hpp"
#include "planner/tile/option.hpp"

namespace einloom::test {

constexpr std::uint64_t kTileInPlace = 1;
constexpr std::uint64_t kStreamed = 5;
constexpr std::uint64_t kFused = 6;
constexpr std::uint64_t kSmall = 7;

// `forced` is TestCase::strategy: 0 is the planner's own choice, and the others take turns among
// the tile kernel in place, permuted copies, box kernels of various orders or the chain kernel,
// fused kernels, and small kernels of various orders.
inline detail::Strategy strategy_for(const detail::Problem& problem,
                                     const detail::GpuRequest& request, std::uint64_t forced) {
  using namespace detail;
  const std::uint64_t variety = forced / 8;
  const std::uint64_t kind = forced % 8;
  const Inquiry inquiry{problem, request.device, request.algorithm, request.workspace_limit,
                        request.math};
  if (forced != 0 && problem.formula.kind == Kind::Contraction && kind < kStreamed) {
    if (kind < 4) {
      return tile::option_in_place(inquiry).strategy;
    }
    if (auto option = tile::option_with(inquiry, kCopyChoices[variety % kCopyChoices.size()])) {
      return option->strategy;
    }
  }
  if (forced != 0 && problem.formula.is_chained) {
    return pedantic::chain_strategy(problem, request.device);
  }
  if (kind == kFused && fused::can_run(problem)) {
    const Group group(problem);
    const fused::Scope scope(group, request.device, request.workspace_limit);
    const auto candidates = fused::rank_candidates(scope);
    if (auto strategy = candidates.empty()
                            ? std::nullopt
                            : strategy_with(scope, candidates[variety % candidates.size()])) {
      return *strategy;
    }
  }
  if (kind == kSmall && small::is_within_limits(problem)) {
    const small::Scope scope(problem, request.device);
    const auto candidates = small::rank_candidates(
        scope, static_cast<int>(variety % (small::most_part_bits(scope) + 1)));
    return small::strategy_with(candidates[variety / 9 % candidates.size()]);
  }
  if (forced != 0 && problem.formula.kind == Kind::Map) {
    return box::map_strategy();
  }
  if (forced != 0) {
    const auto strategies = box::stream_strategies(inquiry, 1 + variety % 24);
    if (!strategies.empty()) {
      return strategies.back();
    }
  }
  return choose_strategy(problem, request);
}

inline std::vector<detail::Strategy> strategies_for(const detail::Task& task,
                                                    const detail::GpuRequest& request,
                                                    std::uint64_t forced) {
  std::vector<detail::Strategy> strategies;
  for (const detail::Piece& piece : task.pieces) {
    strategies.push_back(strategy_for(piece.problem, request, forced));
  }
  return strategies;
}

// A rank past the end is an error, so this halves the rank until it exists.
template <class Function>
auto with_existing_rank(int rank, Function function) {
  for (;; rank /= 2) {
    try {
      return function(rank);
    } catch (const Error& error) {
      if (!std::string_view(error.what()).starts_with("kernel rank")) {
        throw;
      }
    }
  }
}

}  // namespace einloom::test
