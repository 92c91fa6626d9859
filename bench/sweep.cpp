// Times many candidates of each case on the GPU, and prints each with its workload and predicted
// time as tab-separated values. The cost model's coefficients are fitted to this output.
//
//   einloom_sweep CASES.tsv DTYPE CANDIDATES_PER_CASE [builtin]
#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>

#include "cuda/gpu.hpp"
#include "plan/access.hpp"
#include "planner/cost_model.hpp"
#include "planner/planner.hpp"
#include "test_bed.hpp"

namespace {

using namespace einloom;

struct Trial {
  const cli::Case* entry;
  int rank;
  double predicted_seconds;
  detail::Workload workload;
};

// Dense among the first ranks and sparse among the later ones.
void add_trials(const cli::Case& entry, DataType type, int count, bool jit,
                std::vector<Trial>& trials) {
  const Contraction contraction = entry.contraction(type);
  const detail::Problem& problem = *detail::Access::problem(contraction);
  const detail::DeviceModel& device = detail::cuda::open_gpu(0).model();
  const detail::PlanningScope scope(problem, device, jit, true);
  const std::vector<detail::Candidate> candidates =
      rank_candidates(scope, choose_summation_order(problem, device, kNoWorkspaceLimit));
  const auto size = static_cast<double>(candidates.size());
  for (int i = 0, rank = 0; i < count && rank < std::ssize(candidates); ++i) {
    const detail::Candidate& candidate = candidates[rank];
    trials.push_back({&entry, rank, candidate.predicted_seconds, workload_of(scope, candidate)});
    rank = std::max(rank + 1, static_cast<int>(size * std::pow((i + 1.0) / count, 2.5)));
  }
}

void sweep(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) {
    cli::reject("usage: einloom_sweep CASES.tsv DTYPE CANDIDATES_PER_CASE [builtin]");
  }
  const auto type = from_name<DataType>(arguments[1]);
  const bool jit = arguments.size() == 3;
  const std::vector<cli::Case> cases = cli::read_cases(arguments[0], type);
  const Context context(Backend::Cuda);
  std::vector<Trial> trials;
  for (const cli::Case& entry : cases) {
    add_trials(entry, type, std::stoi(arguments[2]), jit, trials);
  }
  const auto make_plan = [&](const Trial& trial) {
    return Plan(context, trial.entry->contraction(type),
                PlanPreference()
                    .set_jit_mode(jit ? JitMode::Default : JitMode::None)
                    .set_kernel_rank(trial.rank));
  };
  const cli::TestBed bed(context, type, cases);
  const cli::Ceilings ceilings = bed.ceilings();
  // In groups, so that an interrupted sweep has printed most of what it compiled.
  constexpr std::size_t kGroup = 96;
  std::vector<Plan> plans;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (i % kGroup == 0) {
      plans = cli::make_plans(std::min(kGroup, trials.size() - i),
                              [&](std::size_t j) { return make_plan(trials[i + j]); });
    }
    const Plan& plan = plans[i % kGroup];
    const Trial& trial = trials[i];
    if (trial.rank == 0) {
      bed.check(*trial.entry, plan);
    }
    std::cout << trial.entry->name << '\t' << type << '\t' << jit << '\t' << trial.rank << '\t'
              << plan.kernel() << '\t'
              << ceilings.floor_seconds(trial.entry->flops(type), trial.entry->bytes(type)) << '\t'
              << bed.seconds(plan, 0.004) << '\t' << trial.predicted_seconds;
    using Fields = std::array<double, sizeof(detail::Workload) / sizeof(double)>;
    for (const double field : std::bit_cast<Fields>(trial.workload)) {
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
