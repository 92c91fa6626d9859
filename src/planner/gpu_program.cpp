#include "planner/gpu_program.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "planner/box/planner.hpp"
#include "planner/planner.hpp"
#include "planner/sliced/cost_model.hpp"
#include "planner/split_passes.hpp"
#include "support/fail.hpp"

namespace einloom::detail {
namespace {

class StepWriter {
 public:
  StepWriter(GpuProgram& program, const Piece& piece, const GpuRequest& request)
      : program_(program), piece_(piece), request_(request), is_first_(program.steps.empty()) {}

  void operator()(std::monostate /*map*/) {
    add_map(piece_.problem, {}, is_first_);
    describe_arithmetic(plain_arithmetic());
  }

  void operator()(const Strategy::Streamed& streamed) {
    const auto add_stream = [&](const Piece& pass) {
      const box::Scope scope(pass.problem, request_.device, request_.jit);
      add_box(scope, pass.binding, is_first_, true, [&](Effort effort) {
        // A split sum writes another D than the one that the strategy has planned for.
        return effort == Effort::Quick && streamed.model.splits() == 1
                   ? std::vector{streamed.builtin}
                   : box::rank_with_order_of(streamed.model, scope);
      });
    };
    if (streamed.model.splits() == 1) {
      add_stream({piece_.problem, {}});
    } else {
      const auto [first, second] = split_passes(piece_.problem, streamed.model.splits());
      add_stream(first);
      add_second_pass(second);
    }
    describe_arithmetic(plain_arithmetic());
  }

  void operator()(const Strategy::Tiled& tiled) {
    const Repacking& repacking = tiled.repacking;
    for (const Piece& pass : repacking.before) {
      add_map(pass.problem, pass.binding, false);
    }
    const PlanningScope scope(repacking.product.problem, request_.device, request_.jit, true);
    const std::vector<SummationOrder> orders = orders_of(tiled, scope);
    const Candidate chosen = choose(
        is_first_, [&](Effort effort) { return rank_tiles(tiled, scope, orders, effort); },
        [](const Candidate& candidate) { return candidate.describe(); });
    const auto order = std::find_if(orders.begin(), orders.end(), [&](const SummationOrder& other) {
      return other.splits == chosen.splits && other.adds_atomically == chosen.adds_atomically;
    });
    program_.steps.push_back({piece_.binding, repacking.product, request_.jit,
                              make_tile_program(scope, *order, chosen)});
    describe_kernel(chosen.describe().kernel);
    describe_arithmetic(scope.arithmetic.describe());
    for (const Piece& pass : repacking.after) {
      add_map(pass.problem, pass.binding, false);
    }
  }

  void operator()(const Strategy::Sliced& sliced) {
    const sliced::Scheme& scheme = sliced.scheme;
    const Problem& problem = piece_.problem;
    const DeviceModel& device = request_.device;
    const auto describe = [&](const sliced::Product& product) {
      return sliced::describe(scheme, product, device);
    };
    const sliced::Product chosen = choose(
        is_first_,
        [&](Effort) { return rank_products(problem, scheme, scheme.method.slicing, device); },
        describe);
    for (const sliced::Step& step : make_steps(problem, scheme, chosen.variant, device)) {
      std::visit(
          [&](const auto& launch) {
            program_.steps.push_back({piece_.binding, step.pass, false, launch, step.condition});
          },
          step.launch);
    }
    describe_kernel(describe(chosen).kernel);
    program_.predicted_seconds += passes_seconds(problem, scheme, device);
    if (!sliced.native) {
      describe_arithmetic(scheme.method.description);
      return;
    }
    const Strategy::Tiled& native = *sliced.native;
    // It seldom runs, so it does not repay a compilation.
    const PlanningScope scope(problem, device, false, true);
    const Candidate& stand_by = native.builtin;
    program_.steps.push_back({piece_.binding, native.repacking.product, false,
                              make_tile_program(scope, native.order, stand_by),
                              kernels::Condition::UnlessSliced});
    describe_kernel("else " + stand_by.describe().kernel);
    describe_arithmetic(concat(scheme.method.description, "; ", scope.arithmetic.describe(),
                               " if the data fails their guard"));
  }

  void operator()(Strategy::Chained /*chained*/) {
    const Problem& problem = piece_.problem;
    const ChainCandidate only{chain_seconds(problem, request_.device)};
    choose(
        is_first_, [&](Effort) { return std::vector{only}; },
        std::mem_fn(&ChainCandidate::describe));
    program_.steps.push_back(
        {piece_.binding, {problem, {}}, false, chain_launch(problem, request_.device)});
    describe_kernel(only.describe().kernel);
    describe_arithmetic(plain_arithmetic());
  }

 private:
  struct ChainCandidate {
    double predicted_seconds;

    KernelCandidate describe() const { return {"chain", "1", "registers", predicted_seconds, {}}; }
  };

  // The strategy's own first.
  std::vector<SummationOrder> orders_of(const Strategy::Tiled& tiled,
                                        const PlanningScope& scope) const {
    std::vector<SummationOrder> orders;
    if (!request_.math.deterministic && !scope.problem.formula.is_chained) {
      orders = other_orders(tiled.order, tiled.order.adds_atomically ? 1 : tiled.order.splits,
                            may_add_atomically(scope, request_.math));
    }
    orders.insert(orders.begin(), tiled.order);
    return orders;
  }

  // The model cannot tell orders apart well, so the best kernel of each other order comes right
  // after the first, where autotuning finds it.
  static std::vector<Candidate> rank_tiles(const Strategy::Tiled& tiled, const PlanningScope& scope,
                                           const std::vector<SummationOrder>& orders,
                                           Effort effort) {
    constexpr double kWorthTiming = 1.15;
    if (effort == Effort::Quick) {
      return {tiled.builtin};
    }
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

  // `search` ranks candidates with a given effort. A quick search finds only the first rank, so the
  // later ones are those of a thorough search that are no faster.
  template <class Search, class Describe>
  std::ranges::range_value_t<std::invoke_result_t<Search, Effort>> choose(bool is_main,
                                                                          Search search,
                                                                          Describe describe) {
    auto candidates = search(request_.effort());
    if (candidates.empty()) {
      fail(Status::NotSupported,
           "the operation is too large for a GPU: it needs 2^31 boxes or more");
    }
    const int rank = is_main ? request_.kernel_rank : 0;
    const bool lists = is_main && request_.lists_candidates;
    if (request_.effort() == Effort::Quick && (rank != 0 || lists)) {
      candidates.resize(1);
      for (auto& other : search(Effort::Thorough)) {
        if (other.predicted_seconds >= candidates[0].predicted_seconds &&
            describe(other).kernel != describe(candidates[0]).kernel) {
          candidates.push_back(std::move(other));
        }
      }
    }
    check_kernel_rank(rank, candidates.size());
    if (lists) {
      std::transform(candidates.begin(), candidates.end(), std::back_inserter(program_.candidates),
                     describe);
    }
    program_.predicted_seconds += candidates[rank].predicted_seconds;
    return std::move(candidates[rank]);
  }

  void add_map(const Problem& map, const Binding& binding, bool is_main) {
    const bool fills = !map.tensors[kA].present;
    const box::Scope scope(map, request_.device, request_.jit && !fills);
    add_box(scope, binding, is_main, !fills,
            [&](Effort effort) { return box::rank_candidates(scope, 0, effort); });
  }

  // Its box orders the sum, so that is chosen alike with and without JIT.
  void add_second_pass(const Piece& pass) {
    const auto add = [&](const box::Scope& scope, const std::vector<box::Candidate>& candidates) {
      add_box(scope, pass.binding, false, false, [&](Effort) { return candidates; });
    };
    const box::Scope builtin(pass.problem, request_.device, false);
    const std::vector<box::Candidate> builtins = box::rank_candidates(builtin, 0, Effort::Quick);
    if (request_.jit && !builtins.empty()) {
      const box::Scope specialized(pass.problem, request_.device, true);
      if (const auto compiled = box::rank_with_order_of(builtins[0], specialized);
          !compiled.empty()) {
        return add(specialized, compiled);
      }
    }
    add(builtin, builtins);
  }

  template <class Search>
  void add_box(const box::Scope& scope, const Binding& binding, bool is_main, bool mention,
               Search search) {
    const box::Candidate chosen = choose(is_main, search, [&](const box::Candidate& candidate) {
      return candidate.describe(scope);
    });
    program_.steps.push_back(
        {piece_.binding, {scope.problem, binding}, scope.jit, box::make_launch(scope, chosen)});
    if (mention) {
      const bool copies_input = scope.is_map() && binding.role == Binding::Role::Intermediate;
      describe_kernel(concat(copies_input ? concat(name_of(binding.source_of_a), ": ") : "",
                             chosen.describe(scope).kernel));
    }
  }

  std::string plain_arithmetic() const {
    return concat(is_double(piece_.problem.compute_type()) ? "fp64" : "fp32",
                  piece_.problem.formula.kind == Kind::Contraction ? " fused multiply-adds" : "");
  }

  void describe_kernel(const std::string& text) {
    program_.kernel += (program_.kernel.empty() ? "" : "; ") + text;
  }

  void describe_arithmetic(const std::string& plain) {
    const std::string text = plain + (piece_.problem.formula.is_chained ? kInPedanticOrder : "");
    if (piece_.binding.role != Binding::Role::Fill &&
        program_.arithmetic.find(text) == std::string::npos) {
      program_.arithmetic += (program_.arithmetic.empty() ? "" : "; ") + text;
    }
  }

  GpuProgram& program_;
  const Piece& piece_;
  const GpuRequest& request_;
  bool is_first_;
};

}  // namespace

Variant GpuStep::main_variant() const {
  return std::visit(
      []<class Planned>(const Planned& planned) {
        if constexpr (std::is_same_v<Planned, TileProgram>) {
          return planned.aligned.tile.variant;
        } else {
          return planned.variant;
        }
      },
      kernels);
}

Effort GpuRequest::effort() const {
  if (algorithm == Algorithm::DefaultPatient) {
    return Effort::Patient;
  }
  return jit || tunes ? Effort::Thorough : Effort::Quick;
}

void check_kernel_rank(int kernel_rank, std::size_t candidates) {
  if (static_cast<std::size_t>(kernel_rank) >= candidates) {
    reject("kernel rank ", kernel_rank, " is past the end; this problem has ranks 0 to ",
           candidates - 1);
  }
}

// Pieces run one after the other, so they share the workspace.
void GpuProgram::append(const Piece& piece, const Strategy& strategy, const GpuRequest& request) {
  std::visit(StepWriter(*this, piece, request), strategy.method);
  workspace_bytes = std::max(workspace_bytes, strategy.workspace_bytes);
  algorithm = algorithm == Algorithm::Gett ? strategy.algorithm : algorithm;
}

GpuProgram plan_gpu_program(const Task& task, const GpuRequest& request) {
  GpuProgram program;
  for (const Piece& piece : task.pieces) {
    program.append(piece,
                   choose_strategy(piece.problem, request.device, request.algorithm,
                                   request.workspace_limit, request.math),
                   request);
  }
  return program;
}

GpuEstimate estimate_gpu_program(const Task& task, const GpuRequest& request) {
  GpuEstimate estimate;
  for (const Piece& piece : task.pieces) {
    const Strategy strategy = choose_strategy(piece.problem, request.device, request.algorithm,
                                              request.workspace_limit, request.math);
    estimate.workspace_bytes = std::max(estimate.workspace_bytes, strategy.workspace_bytes);
    estimate.seconds += strategy.predicted_seconds;
  }
  return estimate;
}

}  // namespace einloom::detail
