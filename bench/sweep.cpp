// Times many candidates of each case on the GPU, and prints each with its predicted time and
// workload as tab-separated values. The cost models' coefficients are fitted to this output.
//
//   einloom_sweep KIND CASES.tsv DTYPE CANDIDATES_PER_CASE [builtin]
//
// KIND is a model: tile, map, stream or small. Two more print no workload: `strategies` compares
// the families and the algorithms, and `structure` a built-in plan with its structure's kernel.
#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>

#include "cuda/gpu.hpp"
#include "planner/box/method.hpp"
#include "planner/box/planner.hpp"
#include "planner/gpu_program.hpp"
#include "planner/small/method.hpp"
#include "planner/small/search.hpp"
#include "planner/tile/option.hpp"
#include "planner/tile/search.hpp"
#include "support/access.hpp"
#include "test_bed.hpp"
#include "workload_terms.hpp"

namespace {

using namespace einloom;
using namespace einloom::detail;

using Columns = std::vector<std::pair<std::string_view, double>>;

struct Trial {
  Strategy strategy;
  int kernel_rank;
  double predicted_seconds;
  Columns workload;
  bool has_structure_kernel = false;
  const cli::Case* entry = nullptr;
};

using Trials = std::vector<Trial>;

template <class Workload>
Columns fields_of(const Workload& workload) {
  Columns columns;
  for (const auto& term : terms_of(workload)) {
    columns.emplace_back(term.name, workload.*term.field);
  }
  return columns;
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

Trials tile_trials(const Inquiry& inquiry, const GpuRequest& request, int count) {
  if (!is_matrix_product(inquiry.problem)) {
    return {};
  }
  const Strategy strategy = tile::option_in_place(inquiry).strategy;
  const tile::Scope scope(inquiry.problem, request.device, request.jit, true);
  const std::vector<tile::Candidate> candidates = rank_candidates(
      scope, dynamic_cast<const tile::TileMethod&>(*strategy.method).order, request.effort());
  Trials trials;
  for (const int rank : sampled_ranks(candidates.size(), count)) {
    trials.push_back({strategy, rank, candidates[rank].predicted_seconds,
                      fields_of(workload_of(scope, candidates[rank]))});
  }
  return trials;
}

void add_box_trials(const Strategy& strategy, const box::Scope& scope,
                    const std::vector<box::Candidate>& candidates, int count, Trials& trials) {
  for (const int rank : sampled_ranks(candidates.size(), count)) {
    trials.push_back({strategy, rank, candidates[rank].predicted_seconds,
                      fields_of(workload_of(scope, candidates[rank]))});
  }
}

Trials map_trials(const Inquiry& inquiry, const GpuRequest& request, int count) {
  const box::Scope scope(inquiry.problem, request.device, request.jit);
  Trials trials;
  if (scope.is_map()) {
    add_box_trials(box::map_strategy(), scope, box::rank_candidates(scope, 0, request.effort()),
                   count, trials);
  }
  return trials;
}

// Several orders of summation, and of the best one several kernels.
Trials stream_trials(const Inquiry& inquiry, const GpuRequest& request, int count) {
  const box::Scope scope(inquiry.problem, request.device, request.jit);
  const std::vector<Strategy> strategies =
      scope.is_map() ? std::vector<Strategy>() : box::stream_strategies(inquiry, 200);
  Trials trials;
  for (const int order : sampled_ranks(strategies.size(), count)) {
    const auto& method = dynamic_cast<const box::StreamMethod&>(*strategies[order].method);
    add_box_trials(strategies[order], scope,
                   box::rank_with_order_of(method.model, scope, request.effort()),
                   order == 0 ? (request.jit ? 3 : count) : 1, trials);
  }
  return trials;
}

// Of all orders of summation together.
Trials small_trials(const Inquiry& inquiry, const GpuRequest& request, int count) {
  if (!small::is_within_limits(inquiry.problem)) {
    return {};
  }
  const small::Scope scope(inquiry.problem, request.device);
  Trials all;
  for (int bits = 0; bits <= small::most_part_bits(scope); ++bits) {
    int rank = 0;
    for (const small::Candidate& candidate : small::rank_candidates(scope, bits)) {
      all.push_back({small::strategy_with(candidate), rank++, candidate.predicted_seconds,
                     fields_of(workload_of(scope, candidate))});
    }
  }
  all = fastest_first(std::move(all));
  Trials trials;
  for (const int rank : sampled_ranks(all.size(), count)) {
    trials.push_back(all[rank]);
  }
  return trials;
}

// Each family's best kernel for operands in place, and the `count` best choices of copies.
Trials strategy_trials(const Inquiry& inquiry, const GpuRequest& /*request*/, int count) {
  Trials trials;
  const auto add = [&](const Strategy& strategy) {
    trials.push_back({strategy, 0, strategy.predicted_seconds, {}});
  };
  for (const Copied& copied : kCopyChoices) {
    if (!is_matrix_product(inquiry.problem)) {
      break;
    }
    if (const auto option = tile::option_with(inquiry, copied)) {
      add(option->strategy);
    }
  }
  std::sort(trials.begin(), trials.end(), [](const Trial& left, const Trial& right) {
    return left.predicted_seconds < right.predicted_seconds;
  });
  trials.erase(trials.begin() + std::min<std::ptrdiff_t>(count, std::ssize(trials)), trials.end());
  if (small::is_within_limits(inquiry.problem)) {
    add(small::strategy_with(small::best_candidate({inquiry.problem, inquiry.device})));
  }
  if (inquiry.problem.formula.kind == Kind::Map) {
    add(box::map_strategy());
    return trials;
  }
  if (is_matrix_product(inquiry.problem)) {
    add(tile::option_in_place(inquiry).strategy);
  }
  for (const Strategy& strategy : box::stream_strategies(inquiry, 1)) {
    add(strategy);
  }
  return trials;
}

Trials structure_trials(const Inquiry& inquiry, const GpuRequest& request, int /*count*/) {
  const Strategy strategy = choose_strategy(inquiry.problem, request);
  return {{strategy, 0, strategy.predicted_seconds, {}},
          {strategy, 0, strategy.predicted_seconds, {}, true}};
}

void sweep(const std::vector<std::string>& arguments) {
  const std::map<std::string, decltype(&tile_trials)> kinds = {
      {"tile", tile_trials},           {"map", map_trials},
      {"stream", stream_trials},       {"small", small_trials},
      {"strategies", strategy_trials}, {"structure", structure_trials}};
  if (arguments.size() < 4 || !kinds.contains(arguments[0])) {
    cli::reject(
        "usage: einloom_sweep tile|map|stream|small|strategies|structure CASES.tsv DTYPE "
        "CANDIDATES_PER_CASE [builtin]");
  }
  const auto type = from_name<DataType>(arguments[2]);
  const std::vector<cli::Case> cases = cli::read_cases(arguments[1], type);
  const Context context(Backend::Cuda);
  const GpuRequest request{
      .device = cuda::open_gpu(0).model(), .jit = arguments.size() == 4, .tunes = true};
  Trials trials;
  for (const cli::Case& entry : cases) {
    const Operation operation = entry.operation(type);
    for (Trial& trial :
         kinds.at(arguments[0])({Access::task(operation)->pieces[0].problem, request.device},
                                request, std::stoi(arguments[3]))) {
      trial.entry = &entry;
      trials.push_back(std::move(trial));
    }
  }
  const auto make_plan = [&](const Trial& trial) {
    const Operation operation = trial.entry->operation(type);
    GpuRequest ranked = request;
    ranked.kernel_rank = trial.kernel_rank;
    const GpuProgram program = write_program(*Access::task(operation), {trial.strategy}, ranked);
    return Access::plan(context, operation,
                        trial.has_structure_kernel ? program.with_structure_kernel() : program,
                        request.device.arch);
  };
  const cli::TestBed bed(context, type, cases);
  const cli::Ceilings ceilings = bed.ceilings();
  // In groups, so that an interrupted sweep has printed most of what it compiled.
  constexpr std::size_t kGroup = 192;
  constexpr double kShortBytes = 16e6;  // such cases are timed well enough in less time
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
    Columns columns = {
        {"clock_hz", request.device.clock_hz},
        {"floor_seconds", ceilings.floor_seconds(entry.flops(type), entry.bytes(type))},
        {"seconds", bed.seconds(entry, plan, entry.bytes(type) < kShortBytes ? 0.0004 : 0.003)},
        {"predicted_seconds", trial.predicted_seconds}};
    columns.insert(columns.end(), trial.workload.begin(), trial.workload.end());
    if (i == 0) {
      std::cout << "case\ttype\tcard\tjit\tkernel";
      for (const auto& [name, value] : columns) {
        std::cout << '\t' << name;
      }
      std::cout << '\n';
    }
    std::cout << entry.name << '\t' << type << '\t' << context.device_name() << '\t' << request.jit
              << '\t' << plan.kernel();
    for (const auto& [name, value] : columns) {
      std::cout << '\t' << value;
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
