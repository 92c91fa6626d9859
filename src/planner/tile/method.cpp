#include "planner/tile/method.hpp"

#include <algorithm>

#include "planner/tile/launch.hpp"
#include "planner/tile/search.hpp"

namespace einloom::detail::tile {
namespace {

// Within the model's error of the best candidate.
constexpr double kWorthTiming = 1.15;

// The method's own first.
std::vector<SummationOrder> orders_of(const SummationOrder& own, const Scope& scope,
                                      const MathRequest& math) {
  std::vector<SummationOrder> orders;
  if (!math.deterministic && !scope.problem.formula.is_chained) {
    orders =
        other_orders(own, own.adds_atomically ? 1 : own.splits, may_add_atomically(scope, math));
  }
  orders.insert(orders.begin(), own);
  return orders;
}

// The model cannot tell orders apart well, so the best kernel of each other order comes right after
// the first, where autotuning finds it.
std::vector<Candidate> rank_over_orders(const Scope& scope,
                                        const std::vector<SummationOrder>& orders, Effort effort) {
  std::vector<Candidate> all = rank_candidates(scope, orders[0], effort);
  auto place = 1;
  for (std::size_t i = 1; i < orders.size(); ++i) {
    Candidate best = rank_candidates(scope, orders[i], effort)[0];
    if (best.predicted_seconds < kWorthTiming * all[0].predicted_seconds) {
      all.insert(all.begin() + place++, std::move(best));
    }
  }
  return all;
}

}  // namespace

bool may_add_atomically(const Scope& scope, const MathRequest& math) {
  const DataType output = scope.problem.type(kD);
  return !math.deterministic && !is_16_bit(output) &&
         (!math.keeps_partial_sums_wide || scope.arithmetic.sum_type == output);
}

Draft TileMethod::write(const Piece& pass, const GpuRequest& request) const {
  const Scope scope(pass.problem, request.device, request.jit, true);
  const std::vector<SummationOrder> orders = orders_of(order, scope, request.math);
  Draft draft;
  const Candidate chosen = draft.choose(
      request,
      [&](Effort effort) {
        return effort == Effort::Quick ? std::vector{builtin}
                                       : rank_over_orders(scope, orders, effort);
      },
      [](const Candidate& candidate) {
        return ListedKernel{candidate.describe(), candidate.key()};
      });
  const auto followed =
      std::find_if(orders.begin(), orders.end(), [&](const SummationOrder& other) {
        return other.splits == chosen.splits && other.adds_atomically == chosen.adds_atomically;
      });
  add_step(pass, scope, *followed, chosen, draft);
  draft.kernel = chosen.describe().kernel;
  return draft;
}

}  // namespace einloom::detail::tile
