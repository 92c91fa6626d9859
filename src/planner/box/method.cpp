#include "planner/box/method.hpp"

#include "planner/box/launch.hpp"
#include "planner/box/planner.hpp"
#include "planner/box/split_passes.hpp"
#include "planner/common/estimates.hpp"

namespace einloom::detail::box {
namespace {

// Returns the chosen kernel's description.
template <class Search>
std::string add_kernel(const Piece& pass, const Scope& scope, const GpuRequest& request,
                       Search search, Draft& draft) {
  const Candidate chosen = draft.choose(request, search, [&](const Candidate& candidate) {
    return ListedKernel{candidate.describe(scope), candidate.key(scope)};
  });
  GpuStep& step = draft.add_step(pass, make_launches(scope, chosen));
  step.declines_slowly = scope.jit && !scope.is_map();
  return chosen.describe(scope).kernel;
}

// Its box orders the sum, so that is chosen alike with and without JIT.
void add_second_pass(const Piece& pass, const GpuRequest& request, Draft& draft) {
  const auto add = [&](const Scope& scope, const std::vector<Candidate>& candidates) {
    add_kernel(
        pass, scope, request, [&](Effort) { return candidates; }, draft);
  };
  const Scope builtin(pass.problem, request.device, false);
  const std::vector<Candidate> builtins = rank_candidates(builtin, 0, Effort::Quick);
  if (request.jit && !builtins.empty()) {
    const Scope specialized(pass.problem, request.device, true);
    if (const auto compiled = rank_with_order_of(builtins[0], specialized, Effort::Thorough);
        !compiled.empty()) {
      return add(specialized, compiled);
    }
  }
  add(builtin, builtins);
}

// Of the few models that are about equally fast, the best for built-in kernels goes first.
void prefer_for_builtins(const Scope& builtin, std::vector<Candidate>& models) {
  constexpr std::size_t kMostRivals = 4;
  constexpr double kNearTie = 1.05;
  std::size_t best = 0;
  double least = 0;
  for (std::size_t i = 0; i < std::min(models.size(), kMostRivals) &&
                          models[i].predicted_seconds < kNearTie * models[0].predicted_seconds;
       ++i) {
    const double seconds = expected_seconds(rough_seconds_with_order_of(models[i], builtin),
                                            models[i].predicted_seconds);
    if (i == 0 || seconds < least) {
      best = i;
      least = seconds;
    }
  }
  if (best != 0) {
    std::swap(models[0], models[best]);
  }
}

struct MapMethod final : Method {
  Draft write(const Piece& pass, const GpuRequest& request) const override {
    const bool fills = !pass.problem.tensors[kA].present;
    const Scope scope(pass.problem, request.device, request.jit && !fills);
    Draft draft;
    const std::string kernel = add_kernel(
        pass, scope, request, [&](Effort effort) { return rank_candidates(scope, 0, effort); },
        draft);
    draft.kernel = fills ? "" : kernel;
    return draft;
  }

  std::string arithmetic(const Problem& problem) const override {
    return plain_arithmetic(problem);
  }
};

}  // namespace

Strategy map_strategy() { return {std::make_shared<MapMethod>()}; }

Draft StreamMethod::write(const Piece& pass, const GpuRequest& request) const {
  Draft draft;
  const auto add_stream = [&](const Piece& streamed) {
    const Scope scope(streamed.problem, request.device, request.jit);
    const auto search = [&](Effort effort) {
      // A split sum writes another D than the one that `builtin` was planned for.
      return effort == Effort::Quick && model.splits() == 1
                 ? std::vector{builtin}
                 : rank_with_order_of(model, scope, effort);
    };
    draft.kernel = add_kernel(streamed, scope, request, search, draft);
  };
  if (model.splits() == 1) {
    add_stream(pass);
  } else {
    const auto [first, second] = split_passes(pass.problem, model.splits());
    add_stream(first);
    add_second_pass(second, request.unranked(), draft);
  }
  return draft;
}

std::vector<Strategy> stream_strategies(const Inquiry& inquiry, std::size_t most) {
  const Scope scope(inquiry.problem, inquiry.device, true);
  const Scope builtin(inquiry.problem, inquiry.device, false);
  std::vector<Strategy> found;
  // A reduction has few shapes to try, and gains more from its box.
  const bool is_quick = most == 1 && inquiry.problem.formula.kind == Kind::Contraction;
  std::vector<Candidate> models =
      rank_candidates(scope, inquiry.workspace_limit, is_quick ? Effort::Quick : Effort::Thorough);
  if (is_quick) {
    prefer_for_builtins(builtin, models);
  }
  for (const Candidate& model : models) {
    if (found.size() == most) {
      break;
    }
    // Built-in kernels must be able to follow the order too.
    if (const auto builtins = rank_with_order_of(model, builtin, Effort::Quick);
        !builtins.empty()) {
      auto method = std::make_shared<StreamMethod>();
      method->model = model;
      method->builtin = builtins[0];
      found.push_back({std::move(method), Algorithm::Gett, workspace_bytes(scope, model.splits()),
                       expected_seconds(builtins[0].predicted_seconds, model.predicted_seconds)});
    }
  }
  return found;
}

}  // namespace einloom::detail::box
