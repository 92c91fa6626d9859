// Times many candidates of each case on the GPU, and prints each with its predicted time and
// workload as tab-separated values. The cost models' coefficients are fitted to this output.
//
//   einloom_sweep tile|box|strategies CASES.tsv DTYPE CANDIDATES_PER_CASE [builtin]
//
// `strategies` compares the kernel families and the algorithms, and prints no workload.
#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <map>

#include "cuda/gpu.hpp"
#include "planner/box/cost_model.hpp"
#include "planner/box/planner.hpp"
#include "planner/cost_model.hpp"
#include "planner/planner.hpp"
#include "support/access.hpp"
#include "test_bed.hpp"

namespace {

using namespace einloom;
using namespace einloom::detail;

struct Trial {
  Strategy strategy;
  int kernel_rank;
  double predicted_seconds;
  std::vector<double> workload;
  const cli::Case* entry = nullptr;
};

using Trials = std::vector<Trial>;

template <class Workload>
std::vector<double> fields_of(const Workload& workload) {
  const auto fields =
      std::bit_cast<std::array<double, sizeof(Workload) / sizeof(double)>>(workload);
  return {fields.begin(), fields.end()};
}

// Dense among the first ranks and sparse among the later ones.
std::vector<int> sampled_ranks(std::size_t size, int count) {
  std::vector<int> ranks;
  for (int i = 0, rank = 0; i < count && rank < static_cast<int>(size); ++i) {
    ranks.push_back(rank);
    rank = std::max(rank + 1,
                    static_cast<int>(static_cast<double>(size) * std::pow((i + 1.0) / count, 2.5)));
  }
  return ranks;
}

Trials tile_trials(const Problem& problem, const GpuRequest& request, int count) {
  const Strategy strategy =
      tile_strategy(problem, request.device, kNoWorkspaceLimit, {}).value_or(Strategy{});
  const PlanningScope scope(problem, request.device, request.jit, true);
  const std::vector<Candidate> candidates =
      rank_candidates(scope, std::get<Strategy::Tiled>(strategy.method).order, request.effort());
  Trials trials;
  for (const int rank : sampled_ranks(candidates.size(), count)) {
    trials.push_back({strategy, rank, candidates[rank].predicted_seconds,
                      fields_of(workload_of(scope, candidates[rank]))});
  }
  return trials;
}

Trials box_trials(const Problem& problem, const GpuRequest& request, int count) {
  const box::Scope scope(problem, request.device, request.jit);
  Trials trials;
  const auto add = [&](const Strategy& strategy, const std::vector<box::Candidate>& candidates,
                       int rank) {
    trials.push_back({strategy, rank, candidates[rank].predicted_seconds,
                      fields_of(workload_of(scope, candidates[rank]))});
  };
  if (scope.is_map()) {
    const std::vector<box::Candidate> candidates = box::rank_candidates(scope, 0, request.effort());
    for (const int rank : sampled_ranks(candidates.size(), count)) {
      add({}, candidates, rank);
    }
    return trials;
  }
  const std::vector<Strategy> strategies =
      stream_strategies(problem, request.device, kNoWorkspaceLimit, 200);
  for (const int order : sampled_ranks(strategies.size(), count)) {
    const auto candidates = box::rank_with_order_of(
        std::get<Strategy::Streamed>(strategies[order].method).model, scope);
    for (const int rank :
         sampled_ranks(candidates.size(), order == 0 ? (request.jit ? 3 : count) : 1)) {
      add(strategies[order], candidates, rank);
    }
  }
  return trials;
}

// The tile kernel in place, the best stream kernel, and the `count` best choices of copies.
Trials strategy_trials(const Problem& problem, const GpuRequest& request, int count) {
  Trials trials;
  const auto add = [&](const std::optional<Strategy>& strategy) {
    if (strategy) {
      trials.push_back({*strategy, 0, strategy->predicted_seconds, {}});
    }
  };
  for (const Copied& copied : kCopyChoices) {
    add(tile_strategy(problem, request.device, kNoWorkspaceLimit, copied));
  }
  std::sort(trials.begin(), trials.end(), [](const Trial& left, const Trial& right) {
    return left.predicted_seconds < right.predicted_seconds;
  });
  trials.erase(trials.begin() + std::min<std::ptrdiff_t>(count, std::ssize(trials)), trials.end());
  add(tile_strategy(problem, request.device, kNoWorkspaceLimit, {}));
  for (const Strategy& strategy :
       stream_strategies(problem, request.device, kNoWorkspaceLimit, 1)) {
    add(strategy);
  }
  return trials;
}

void sweep(const std::vector<std::string>& arguments) {
  const std::map<std::string, decltype(&tile_trials)> kinds = {
      {"tile", tile_trials}, {"box", box_trials}, {"strategies", strategy_trials}};
  if (arguments.size() < 4 || !kinds.contains(arguments[0])) {
    cli::reject(
        "usage: einloom_sweep tile|box|strategies CASES.tsv DTYPE CANDIDATES_PER_CASE [builtin]");
  }
  const auto type = from_name<DataType>(arguments[2]);
  const std::vector<cli::Case> cases = cli::read_cases(arguments[1], type);
  const Context context(Backend::Cuda);
  const GpuRequest request{
      .device = cuda::open_gpu(0).model(), .jit = arguments.size() == 4, .tunes = true};
  Trials trials;
  for (const cli::Case& entry : cases) {
    const Operation operation = entry.operation(type);
    for (Trial& trial : kinds.at(arguments[0])(Access::task(operation)->pieces[0].problem, request,
                                               std::stoi(arguments[3]))) {
      trial.entry = &entry;
      trials.push_back(std::move(trial));
    }
  }
  const auto make_plan = [&](const Trial& trial) {
    const Operation operation = trial.entry->operation(type);
    GpuRequest ranked = request;
    ranked.kernel_rank = trial.kernel_rank;
    GpuProgram program;
    program.append(Access::task(operation)->pieces[0], trial.strategy, ranked);
    return Access::plan(context, operation, program, request.device.arch);
  };
  const cli::TestBed bed(context, type, cases);
  const cli::Ceilings ceilings = bed.ceilings();
  // In groups, so that an interrupted sweep has printed most of what it compiled.
  constexpr std::size_t kGroup = 192;
  std::vector<Plan> plans;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (i % kGroup == 0) {
      plans = cli::make_plans(std::min(kGroup, trials.size() - i),
                              [&](std::size_t j) { return make_plan(trials[i + j]); });
    }
    const Plan& plan = plans[i % kGroup];
    const Trial& trial = trials[i];
    const cli::Case& entry = *trial.entry;
    if (i == 0 || trials[i - 1].entry != &entry) {
      bed.check(entry, plan);
    }
    std::cout << entry.name << '\t' << type << '\t' << request.jit << '\t' << trial.kernel_rank
              << '\t' << plan.kernel() << '\t'
              << ceilings.floor_seconds(entry.flops(type), entry.bytes(type)) << '\t'
              << bed.seconds(entry, plan, 0.003) << '\t' << trial.predicted_seconds;
    for (const double field : trial.workload) {
      std::cout << '\t' << field;
    }
    std::cout << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  sweep({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
