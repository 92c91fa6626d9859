#include "options.hpp"

#include <charconv>
#include <map>

#include "host_array.hpp"

namespace einloom::cli {

Context Options::context() const {
  Context opened = device.empty() ? Context() : Context(from_name<Backend>(device));
  if (!plan_cache.empty()) {
    opened.load_plan_cache(plan_cache);
  }
  return opened;
}

PlanPreference Options::preference() const {
  const char* implied_mode = plan_cache.empty() ? "none" : "incremental";
  return PlanPreference()
      .set_math_mode(from_name<MathMode>(math))
      .set_deterministic_mode(from_name<DeterministicMode>(deterministic_mode))
      .set_emulation_strategy(from_name<EmulationStrategy>(emulation_strategy))
      .set_mantissa_bits(mantissa_bits)
      .set_algorithm(from_name<Algorithm>(algorithm))
      .set_autotune_mode(
          from_name<AutotuneMode>(autotune_mode.empty() ? implied_mode : autotune_mode))
      .set_incremental_count(incremental_count)
      .set_cache_mode(from_name<CacheMode>(cache_mode))
      .set_gpu_arch(arch)
      .set_kernel_rank(kernel_rank)
      .set_jit_mode(jit ? JitMode::Default : JitMode::None);
}

std::size_t Options::workspace_bytes() const {
  if (workspace_limit.empty()) {
    return kNoWorkspaceLimit;
  }
  const std::map<std::string, int> shifts = {{"", 0}, {"KiB", 10}, {"MiB", 20}, {"GiB", 30}};
  const char* text = workspace_limit.c_str();
  std::size_t count = 0;
  const auto [unit, error] = std::from_chars(text, text + workspace_limit.size(), count);
  const auto shift = shifts.find(unit);
  if (error != std::errc() || shift == shifts.end() || count > SIZE_MAX >> shift->second) {
    reject("\"" + workspace_limit + "\" is no workspace limit; write bytes, as in 0 or 64MiB");
  }
  return count << shift->second;
}

}  // namespace einloom::cli
