// What a plan may do to the arithmetic and to the order of a sum.
#pragma once

#include "einloom/plan_preference.hpp"

namespace einloom::detail {

struct MathRequest {
  MathMode mode = MathMode::Default;  // without the flag
  bool keeps_partial_sums_wide = false;
  bool eager = false;
  int mantissa_bits = 0;
  bool deterministic = true;

  static MathRequest of(const PlanPreference& preference) {
    constexpr auto kFlag = static_cast<std::uint32_t>(MathMode::DisallowReducedPrecisionReduction);
    const auto bits = static_cast<std::uint32_t>(preference.math_mode());
    return {static_cast<MathMode>(bits & ~kFlag), (bits & kFlag) != 0,
            preference.emulation_strategy() == EmulationStrategy::Eager, preference.mantissa_bits(),
            preference.deterministic_mode() == DeterministicMode::Deterministic};
  }

  // For the two emulated modes, which combine.
  bool includes(MathMode emulated) const { return (mode | emulated) == mode; }
};

}  // namespace einloom::detail
