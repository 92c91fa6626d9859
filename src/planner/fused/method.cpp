#include "planner/fused/method.hpp"

#include "planner/common/finish.hpp"
#include "planner/fused/cost_model.hpp"
#include "planner/fused/launch.hpp"

namespace einloom::detail::fused {
namespace {

class FusedMethod final : public Method {
 public:
  FusedMethod(Group group, Candidate best, Arrangement arrangement)
      : group_(std::move(group)), best_(std::move(best)), arrangement_(std::move(arrangement)) {}

  Draft write(const Piece& pass, const GpuRequest& request) const override {
    const Problem& problem = pass.problem;
    const Scope scope(group_, request.device, request.workspace_limit);
    Draft draft;
    const Candidate chosen = draft.choose(
        request,
        [&](Effort /*effort*/) {
          return request.kernel_rank != 0 || request.lists_candidates ? alike(scope)
                                                                      : std::vector{best_};
        },
        [&](const Candidate& candidate) {
          return ListedKernel{candidate.describe(scope), candidate.key()};
        });
    Launch launch =
        make_launch(scope, chosen, arrangement_, problem.tensors[kC].conjugate()).value();
    if (request.jit) {
      launch.kernel.constant_layout = launch.layout;
    }
    const bool is_split = chosen.splits > 1;
    Launch finish = finish_launch(problem, group_.type, problem.output_modes(),
                                  is_split ? chosen.splits : 0, request.device);
    finish.serves = is_split ? kAllCalls : kCallsWithoutInputs;
    draft.add_step(pass, {std::move(launch), std::move(finish)});
    draft.kernel = chosen.describe(scope).kernel;
    return draft;
  }

  std::string arithmetic(const Problem& problem) const override {
    const auto on_tensor_cores = std::ranges::count_if(
        best_.deals, [](const Deal& deal) { return shape_of(deal.engine).is_mma; });
    if (on_tensor_cores == std::ssize(best_.deals)) {
      return "fp64 tensor cores";
    }
    return (on_tensor_cores > 0 ? "fp64 tensor cores and " : "") + plain_arithmetic(problem);
  }

 private:
  // The best, and then the others that fit. Neither the team nor the buffers change a bit.
  std::vector<Candidate> alike(const Scope& scope) const {
    std::vector<Candidate> others;
    for (const Team& team : kTeams) {
      for (int buffers = 1;
           buffers <= int{kernels::kMostFusedBuffers} && team.holds_sums == best_.team.holds_sums;
           ++buffers) {
        Candidate other = best_;
        other.team = team;
        other.buffers = buffers;
        other.blocks = std::min(other.room(scope), other.boxes * other.splits);
        if (other.key() != best_.key() && make_launch(scope, other, arrangement_, false)) {
          Candidate dealt_anew = other;
          other.predicted_seconds =
              std::max(best_.predicted_seconds,
                       predict_seconds(scope, deal_and_count(scope, dealt_anew).value()));
          others.push_back(std::move(other));
        }
      }
    }
    others = fastest_first(std::move(others));
    others.insert(others.begin(), best_);
    return others;
  }

  Group group_;
  Candidate best_;
  Arrangement arrangement_;
};

}  // namespace

bool can_run(const Problem& problem) {
  const Formula& formula = problem.formula;
  bool is_c_like_d = true;
  problem.for_each_mode(
      [&](const Mode& mode) { is_c_like_d &= mode.stride[kC] == mode.stride[kD]; });
  return formula.kind == Kind::Contraction && !formula.is_chained && !formula.is_gauged &&
         is_c_like_d && !is_16_bit(problem.type(kD)) && problem.type(kA) == problem.type(kD) &&
         problem.type(kB) == problem.type(kD);
}

std::optional<Strategy> strategy_with(const Scope& scope, const Candidate& candidate) {
  for (const double most_padding : {0.26, 0.07, 0.02, 0.0}) {
    Arrangement arrangement = arrange(scope, candidate, most_padding);
    // A third buffer gains less than padding does.
    for (Candidate fewer = candidate; fewer.buffers >= std::min(candidate.buffers, 2);
         --fewer.buffers) {
      if (make_launch(scope, fewer, arrangement, false)) {
        const std::size_t workspace = fewer.workspace_bytes(scope);
        return Strategy{
            std::make_shared<FusedMethod>(scope.group, std::move(fewer), std::move(arrangement)),
            Algorithm::Gett, workspace, candidate.predicted_seconds};
      }
    }
  }
  return std::nullopt;
}

}  // namespace einloom::detail::fused
