#include "options.hpp"

#include "progress.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "host_array.hpp"

namespace einloom::cli {
namespace {

// As Python prints it: ['einsum_path', (1, 2), (0, 1)], with brackets of either kind.
Path parse_path(const std::string& text) {
  std::string json = text;
  std::erase(json, ' ');
  for (const auto& [from, to] : std::initializer_list<std::pair<std::string, std::string>>{
           {"'einsum_path',", ""}, {"\"einsum_path\",", ""}, {",)", "]"}, {"(", "["}, {")", "]"}}) {
    for (std::size_t at = 0; (at = json.find(from, at)) != std::string::npos;) {
      json.replace(at, from.size(), to);
    }
  }
  const auto parsed = nlohmann::json::parse(json, nullptr, false);
  const auto is_entry = [](const nlohmann::json& entry) {
    return entry.is_array() && std::all_of(entry.begin(), entry.end(), [](const auto& position) {
             return position.is_number_unsigned() && position <= kMaxInputs;
           });
  };
  if (!parsed.is_array() || !std::all_of(parsed.begin(), parsed.end(), is_entry)) {
    reject('"' + text + "\" is no path; write positions as in [(1, 2), (0, 1)]");
  }
  return parsed.get<Path>();
}

}  // namespace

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
  const std::map<std::string, long double> units = {
      {"", 1},      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},
      {"tb", 1e12}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  std::string text;
  for (const unsigned char letter : workspace_limit) {
    text += static_cast<char>(std::tolower(letter));
  }
  long double count = -1;
  std::string name = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  std::erase(name, ' ');
  const auto unit = units.find(name);
  if (unit == units.end() || !(count >= 0)) {
    reject("\"" + workspace_limit + "\" is no memory limit; write bytes, as in 0, 64MiB or 1.5GB");
  }
  const long double bytes = count * unit->second;
  return bytes < 0x1p63 ? static_cast<std::size_t>(bytes) : kNoWorkspaceLimit;
}

NetworkOptions Options::network() const {
  NetworkOptions network{.preference = preference(),
                         .memory_limit = workspace_bytes(),
                         .effort = effort,
                         .search_progress = search_bar()};
  if (optimize.find_first_of("([") == std::string::npos) {
    network.search = from_name<PathSearch>(optimize);
  } else {
    network.path = parse_path(optimize);
  }
  return network;
}

}  // namespace einloom::cli
