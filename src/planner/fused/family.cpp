// The fused family: groups of a network's steps, and single products that a tile suits badly.
#include "planner/common/estimates.hpp"
#include "planner/fused/method.hpp"
#include "planner/fused/search.hpp"

namespace einloom::detail::fused {
namespace {

// Nearer to its bound than this, another family's offer is not worth the search.
constexpr double kLeastRivalOverBound = 1.7;
constexpr double kLeastRivalSeconds = 20e-6;

// Its predictions for single products are less sure than the others'.
constexpr int kMeasuredArch = 90;
constexpr double kLeastGain = 1.1;

std::optional<Strategy> first_that_fits(const Scope& scope, double to_beat) {
  for (const Candidate& candidate : rank_candidates(scope)) {
    if (candidate.predicted_seconds >= to_beat) {
      break;
    }
    if (std::optional<Strategy> strategy = strategy_with(scope, candidate)) {
      return strategy;
    }
  }
  return std::nullopt;
}

std::optional<Strategy> offer(const Inquiry& inquiry, double to_beat) {
  const Problem& problem = inquiry.problem;
  const DeviceModel& device = inquiry.device;
  if (device.arch != kMeasuredArch || to_beat < kLeastRivalSeconds ||
      makes_copies(inquiry.algorithm) || !can_run(problem)) {
    return std::nullopt;
  }
  const double rate = std::max(device.fp64_rate(), device.plain_rate(is_double(problem.type(kD))));
  if (to_beat * kLeastGain <
      kLeastRivalOverBound * std::max(memory_seconds(problem, device, kInputsAndOutput),
                                      math_seconds(problem, device, rate))) {
    return std::nullopt;
  }
  const Group group(problem);
  return first_that_fits(Scope(group, device, inquiry.workspace_limit), to_beat);
}

double time_to_beat(const Inquiry& /*inquiry*/, const Strategy& rival) {
  return rival.predicted_seconds / kLeastGain;
}

std::optional<Strategy> offer_for_group(const Group& group, const GpuRequest& request) {
  return first_that_fits(Scope(group, request.device, request.workspace_limit), HUGE_VAL);
}

std::optional<double> forecast(const Group& group, const GpuRequest& request) {
  const std::vector<Candidate> ranked =
      rank_candidates(Scope(group, request.device, request.workspace_limit));
  return ranked.empty() ? std::nullopt : std::optional(ranked[0].predicted_seconds);
}

std::vector<KernelSpec> builtins(int arch) {
  std::vector<KernelSpec> specs;
  for (const FusedVariant& variant : kBuiltins) {
    if (runs_on(variant, arch)) {
      specs.push_back(spec_of(variant));
    }
  }
  return specs;
}

}  // namespace

extern const Family kFamily = {.name = "fused",
                               .builtins = builtins,
                               .offer = offer,
                               .time_to_beat = time_to_beat,
                               .offer_for_group = offer_for_group,
                               .forecast = forecast};

}  // namespace einloom::detail::fused
