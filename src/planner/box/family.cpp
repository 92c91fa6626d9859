// The box family: maps, reductions and products with little reuse, which are bound by memory.
#include "planner/box/launch.hpp"
#include "planner/box/method.hpp"
#include "planner/common/estimates.hpp"
#include "planner/common/smooth_maximum.hpp"

namespace einloom::detail::box {
namespace {

// A product leaves most of any tile empty if its width is that of half an MMA's columns, or if both
// its width and its depth are within one MMA.
constexpr int64_t kNarrowWidth = 4;
constexpr int64_t kMmaSide = 16;

// The search for a stream kernel takes long, and hardly ever finds one that beats these bounds. It
// multiplies on the plain floating-point units, which shared memory feeds at a share of their rate.
constexpr double kBestOverPeakBandwidth = 1.25;
constexpr double kFedShare = 0.4;
constexpr double kFp32Lanes = 128;  // of an SM
constexpr double kFp64Lanes = 64;

constexpr double kMapStartSeconds = 2.6e-6;

bool is_narrow(const Problem& problem) {
  const int64_t width = width_of(problem);
  return width <= kNarrowWidth || (width <= kMmaSide && total_extent(problem.k) <= kMmaSide);
}

double least_stream_seconds(const Problem& problem, const DeviceModel& device) {
  const bool fp64 = is_double(problem.compute_type());
  const double rate =
      std::min(device.plain_rate(fp64), kFedShare * (fp64 ? kFp64Lanes : kFp32Lanes));
  return smooth_maximum({kBestOverPeakBandwidth * memory_seconds(problem, device, kInputsAndOutput),
                         math_seconds(problem, device, rate)}) +
         kLaunchSeconds;
}

// A stream kernel needs no copies, and the JIT has no better tile for a narrow product.
double time_to_beat(const Inquiry& inquiry, const Strategy& rival) {
  return rival.predicted_seconds * (makes_copies(rival.algorithm) ? kLeastGainOfCopies : 1) *
         (is_narrow(inquiry.problem) ? kGainOfJitShapes : 1);
}

std::optional<Strategy> offer(const Inquiry& inquiry, double to_beat) {
  const Problem& problem = inquiry.problem;
  if (problem.formula.kind == Kind::Map) {
    Strategy strategy = map_strategy();
    strategy.predicted_seconds =
        kMapStartSeconds +
        kBestOverPeakBandwidth * memory_seconds(problem, inquiry.device, kInputsAndOutput);
    return strategy;
  }
  if (problem.formula.is_chained || makes_copies(inquiry.algorithm) ||
      !is_worth_a_search(problem, inquiry.device, to_beat) ||
      (!is_narrow(problem) && least_stream_seconds(problem, inquiry.device) >= to_beat)) {
    return std::nullopt;
  }
  std::vector<Strategy> found = stream_strategies(inquiry, 1);
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

std::vector<KernelSpec> builtins(int /*arch*/) {
  std::vector<KernelSpec> specs(kBuiltins.size());
  std::transform(kBuiltins.begin(), kBuiltins.end(), specs.begin(), spec_of);
  return specs;
}

}  // namespace

extern const Family kFamily = {
    .name = "box", .builtins = builtins, .offer = offer, .time_to_beat = time_to_beat};

}  // namespace einloom::detail::box
