// Small problems would leave most of the planner's strategies unused, so tests can force one.
#pragma once

#include "planner/gpu_program.hpp"

namespace einloom::test {

constexpr std::uint64_t kTileInPlace = 1;
constexpr std::uint64_t kStreamed = 5;

// `forced` is TestCase::strategy: 0 is the planner's own choice, and the others take turns among
// the tile kernel in place, stream kernels with various boxes or the chain kernel, and permuted
// copies.
inline detail::Strategy strategy_for(const detail::Problem& problem,
                                     const detail::GpuRequest& request, std::uint64_t forced) {
  using namespace detail;
  const std::uint64_t variety = forced / 8;
  const std::uint64_t kind = forced % 8;
  if (forced != 0 && problem.formula.kind == Kind::Contraction && kind < kStreamed) {
    const Copied copied = kind < 4 ? Copied{} : kCopyChoices[variety % kCopyChoices.size()];
    if (auto strategy =
            tile_strategy(problem, request.device, request.workspace_limit, copied, request.math)) {
      return *strategy;
    }
  }
  if (forced != 0 && problem.formula.is_chained) {
    return {Strategy::Chained{}};
  }
  if (forced != 0 && problem.formula.kind != Kind::Map) {
    const auto strategies =
        stream_strategies(problem, request.device, request.workspace_limit, 1 + variety % 24);
    if (!strategies.empty()) {
      return strategies.back();
    }
  }
  return choose_strategy(problem, request.device, request.algorithm, request.workspace_limit,
                         request.math);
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
