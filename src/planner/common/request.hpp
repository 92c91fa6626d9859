// What the planner is asked for.
#pragma once

#include "einloom/plan.hpp"
#include "launch/device_model.hpp"
#include "planner/common/ranking.hpp"

namespace einloom::detail {

// What a plan may do to the arithmetic and to the order of a sum.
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

constexpr bool makes_copies(Algorithm algorithm) {
  return algorithm == Algorithm::Tgett || algorithm == Algorithm::Ttgt;
}

struct GpuRequest {
  DeviceModel device;
  bool jit = false;
  Algorithm algorithm = Algorithm::Default;
  int kernel_rank = 0;  // of the main kernel of the first piece
  std::size_t workspace_limit = kNoWorkspaceLimit;
  bool tunes = false;
  bool lists_candidates = false;  // for that kernel
  MathRequest math = {};

  // A longer search costs little beside compiling or tuning.
  Effort effort() const {
    if (algorithm == Algorithm::DefaultPatient) {
      return Effort::Patient;
    }
    return jit || tunes ? Effort::Thorough : Effort::Quick;
  }

  // For any kernel but the main one.
  GpuRequest unranked() const {
    GpuRequest request = *this;
    request.kernel_rank = 0;
    request.lists_candidates = false;
    return request;
  }
};

}  // namespace einloom::detail
