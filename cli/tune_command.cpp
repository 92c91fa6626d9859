#include <sys/file.h>

#include <chrono>
#include <cstdio>
#include <iostream>
#include <optional>

#include "commands.hpp"
#include "output_file.hpp"
#include "progress.hpp"
#include "test_bed.hpp"

namespace einloom::cli {
namespace {

// Other runs may be extending the file too. The lock is on its folder, as the file is replaced.
void extend_file(const Context& context, const std::string& path) {
  const OutputFile file(path);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> folder(
      std::fopen(file.folder().c_str(), "re"), std::fclose);
  if (folder) {
    flock(fileno(folder.get()), LOCK_EX);
  }
  if (!file.is_stream() && std::filesystem::exists(path)) {
    context.load_plan_cache(path);
  }
  context.save_plan_cache(path);
}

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
  start.plan_cache.clear();
  const Context context = start.context();
  context.resize_plan_cache(cases.size());
  // Now, so that a file which cannot be written costs no time.
  extend_file(context, path);
  const std::vector<Plan> plans = plan_with_progress(context, options, cases);
  if (context.backend() == Backend::Cpu) {
    std::cerr << "there is nothing to time on the CPU, so no plan is tuned\n";
  }

  using Clock = std::chrono::steady_clock;
  Clock::time_point next_save = Clock::now();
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
      // An interrupted run keeps what it has found, and the next one goes on from there. A large
      // file is saved less often, so that saving takes a tenth of the time at most.
      if (const auto start_of_save = Clock::now(); start_of_save >= next_save) {
        extend_file(context, path);
        next_save = start_of_save + 10 * (Clock::now() - start_of_save);
      }
    }
    show_progress("");
    print_row(width, cases[i], plans[i], preference.kernel_rank());
  }
  extend_file(context, path);
  std::cerr << "wrote " << path << '\n';
}

}  // namespace einloom::cli
