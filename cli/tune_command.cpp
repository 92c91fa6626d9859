#include <cstdio>
#include <iostream>
#include <optional>

#include "commands.hpp"
#include "progress.hpp"
#include "test_bed.hpp"

namespace einloom::cli {
namespace {

void print_row(int width, const Case& entry, const Plan& plan, int first_rank) {
  const std::vector<KernelCandidate> candidates = plan.candidates();
  const std::optional<double> first = candidates[first_rank].measured_seconds;
  const std::optional<double> best = candidates[plan.kernel_rank()].measured_seconds;
  std::printf("%-*s ", width, entry.name.c_str());
  if (first && best) {
    std::printf("%11.1f %11.1f", *first * 1e6, *best * 1e6);
  } else {
    std::printf("%11s %11s", "-", "-");
  }
  std::printf(" %5d  %s\n", plan.kernel_rank(), plan.kernel().c_str());
  std::fflush(stdout);
}

}  // namespace

void tune_command(Options options) {
  const std::string path = options.plan_cache.empty() ? kDefaultPlanCache : options.plan_cache;
  options.plan_cache = path;
  const PlanPreference preference = options.preference();
  if (preference.autotune_mode() == AutotuneMode::None ||
      preference.cache_mode() == CacheMode::None) {
    reject("tune needs the autotune mode incremental and the cache mode pedantic");
  }
  const std::vector<Case> cases = read_cases(options.cases, options.type());
  Options start = options;
  start.plan_cache = std::filesystem::is_regular_file(path) ? path : "";
  const Context context = start.context();
  context.resize_plan_cache(cases.size());
  // Now, so that a file which cannot be written costs no time.
  context.save_plan_cache(path);
  const std::vector<Plan> plans = plan_with_progress(context, options, cases);
  if (context.backend() == Backend::Cpu) {
    std::cerr << "there is nothing to time on the CPU, so no plan is tuned\n";
  }

  std::optional<TestBed> bed;
  const int width = name_width(cases);
  show_progress("");
  std::printf("%-*s %11s %11s %5s  %s\n", width, "case", "first us", "tuned us", "rank", "kernel");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    show_progress(i, cases.size(), cases[i].name);
    if (plans[i].is_tuning()) {
      const TestBed& operands = bed ? *bed : bed.emplace(context, options.type(), cases);
      operands.tune(cases[i], plans[i]);
      operands.check(cases[i], plans[i], preference);
      // An interrupted run keeps what it has found, and the next one goes on from there.
      context.save_plan_cache(path);
    }
    show_progress("");
    print_row(width, cases[i], plans[i], preference.kernel_rank());
  }
  context.save_plan_cache(path);
  std::cerr << "wrote " << path << '\n';
}

}  // namespace einloom::cli
