#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "einloom/enums.hpp"
#include "einloom/export.hpp"

namespace einloom {

namespace detail {
struct Access;
}

/// How a Plan is chosen. A bad value is refused when it is set. docs/plans.md has the effects.
class EINLOOM_API PlanPreference {
 public:
  PlanPreference& set(PlanPreferenceAttribute attribute, std::int32_t value);
  std::int32_t get(PlanPreferenceAttribute attribute) const;

  PlanPreference& set_autotune_mode(AutotuneMode mode) { return put(Key::AutotuneMode, mode); }
  PlanPreference& set_cache_mode(CacheMode mode) { return put(Key::CacheMode, mode); }
  PlanPreference& set_incremental_count(int count) { return put(Key::IncrementalCount, count); }
  PlanPreference& set_algorithm(Algorithm algorithm) { return put(Key::Algorithm, algorithm); }
  PlanPreference& set_jit_mode(JitMode mode) { return put(Key::JitMode, mode); }

  /// 0 is the cost model's best kernel, 1 its second best, and so on. All give the same bits.
  /// Autotuning tries this rank and those after it.
  PlanPreference& set_kernel_rank(int rank) { return put(Key::KernelRank, rank); }

  /// 10 * major + minor: plan for that architecture, which needs no GPU. 0 means the context's.
  PlanPreference& set_gpu_arch(int arch) { return put(Key::GpuArch, arch); }

  /// Until it is set, each of these four is the context's. docs/math.md has the effects.
  PlanPreference& set_math_mode(MathMode mode);
  PlanPreference& set_deterministic_mode(DeterministicMode mode);
  PlanPreference& set_emulation_strategy(EmulationStrategy strategy);

  /// For Fp64EmulatedFixedPoint: the bits kept of each row's largest entry, from 8 to 64. 0 chooses
  /// them from the data.
  PlanPreference& set_mantissa_bits(int bits);

  AutotuneMode autotune_mode() const { return static_cast<AutotuneMode>(get(Key::AutotuneMode)); }
  CacheMode cache_mode() const { return static_cast<CacheMode>(get(Key::CacheMode)); }
  int incremental_count() const { return get(Key::IncrementalCount); }
  Algorithm algorithm() const { return static_cast<Algorithm>(get(Key::Algorithm)); }
  JitMode jit_mode() const { return static_cast<JitMode>(get(Key::JitMode)); }
  int kernel_rank() const { return get(Key::KernelRank); }
  int gpu_arch() const { return get(Key::GpuArch); }
  MathMode math_mode() const { return math_mode_.value_or(MathMode::Default); }
  DeterministicMode deterministic_mode() const {
    return deterministic_mode_.value_or(DeterministicMode::Deterministic);
  }
  EmulationStrategy emulation_strategy() const {
    return emulation_strategy_.value_or(EmulationStrategy::Default);
  }
  int mantissa_bits() const { return mantissa_bits_.value_or(0); }

  bool operator==(const PlanPreference&) const = default;

 private:
  friend struct detail::Access;
  using Key = PlanPreferenceAttribute;

  template <class Value>
  PlanPreference& put(Key key, Value value) {
    return set(key, static_cast<std::int32_t>(value));
  }

  std::array<std::int32_t, 7> values_ = {0, 1, 4, -1, 0, 0, 0};  // by attribute
  std::optional<MathMode> math_mode_;
  std::optional<DeterministicMode> deterministic_mode_;
  std::optional<EmulationStrategy> emulation_strategy_;
  std::optional<int> mantissa_bits_;
};

}  // namespace einloom
