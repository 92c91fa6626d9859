// The coupling family: groups with a small constant operand that is mostly zeros.
#include "planner/common/family.hpp"

#include "planner/common/estimates.hpp"
#include "planner/common/finish.hpp"
#include "planner/common/smooth_maximum.hpp"
#include "planner/coupling/builtins.hpp"
#include "planner/coupling/program.hpp"
#include "support/text.hpp"

namespace einloom::detail::coupling {
namespace {

using kernels::CouplingLayout;
using kernels::kCouplingRows;

// A constant is declared for calls that repeat, and those run compiled.
constexpr double kShareOfBuiltIn = 0.1;
constexpr double kCyclesPerInterpretedOp = 6;
constexpr double kCyclesPerMovedSlot = 6;
constexpr double kLatencyOfTile = 3000;
constexpr double kShareOfBandwidth = 0.8;

int shared_bytes(const CouplingLayout& layout, DataType type) {
  return static_cast<int>(kernels::warp_start(layout, element_bytes(type), layout.warps));
}

int blocks_per_sm(const CouplingLayout& layout, DataType type, const DeviceModel& device) {
  return std::min(device.shared_bytes_per_sm / (shared_bytes(layout, type) + kReservedSharedBytes),
                  static_cast<int>(kernels::kCouplingWarpsPerSm / layout.warps));
}

// For the most warps on an SM. False if none fits.
bool choose_warps(CouplingLayout& layout, DataType type, const DeviceModel& device) {
  std::pair<unsigned, unsigned> best;
  for (layout.warps = 1; layout.warps <= kernels::kMostCouplingWarps; ++layout.warps) {
    best = std::max(best, {layout.warps * blocks_per_sm(layout, type, device), layout.warps});
  }
  layout.warps = best.second;
  return best.first != 0;
}

double predict_seconds(const Group& group, const CouplingLayout& layout,
                       const DeviceModel& device) {
  double bytes = 0;
  for (int i = 0; i <= group.result(); ++i) {
    double own = i < group.inputs() || i == group.result() ? element_bytes(group.type) : 0;
    for (const auto& [mode, stride] : group.values[i].legs) {
      own *= stride == 0 ? 1 : static_cast<double>(group.extents[mode]);
    }
    bytes += own;
  }
  const double compiled_op = std::max(1.0, (is_complex(group.type) ? 4 : 1) * kCouplingRows /
                                               device.plain_rate(is_double(group.type)));
  const double busy = layout.slots * kCyclesPerMovedSlot +
                      layout.op_count * (compiled_op + kShareOfBuiltIn * kCyclesPerInterpretedOp);
  const double tiles = std::ceil(layout.rows / (1.0 * kCouplingRows * device.sm_count));
  const double waves = std::ceil(tiles / layout.warps / blocks_per_sm(layout, group.type, device));
  return kLaunchSeconds +
         smooth_maximum({tiles * busy / device.clock_hz,
                         waves * (kLatencyOfTile + 4 * busy) / device.clock_hz,
                         bytes / kShareOfBandwidth / device.dram_bytes_per_second});
}

class CouplingMethod final : public Method {
 public:
  CouplingMethod(std::shared_ptr<const CouplingLayout> layout, double seconds)
      : layout_(std::move(layout)), seconds_(seconds) {}

  Draft write(const Piece& pass, const GpuRequest& request) const override {
    const Problem& problem = pass.problem;
    const DataType type = problem.type(kD);
    Draft draft;
    draft.kernel = concat("coupling slots=", layout_->slots, " ops=", layout_->op_count);
    struct Only {
      double predicted_seconds;
    };
    draft.choose(
        request, [&](Effort) { return std::vector{Only{seconds_}}; },
        [&](const Only&) {
          return ListedKernel{{draft.kernel, "32", "async", seconds_, std::nullopt},
                              {"coupling", {}}};
        });
    const auto layout = std::make_unique<CouplingLayout>(*layout_);
    layout->conjugate_c = problem.tensors[kC].conjugate() ? 1 : 0;
    const int64_t room =
        int64_t{request.device.sm_count} * blocks_per_sm(*layout, type, request.device);
    const unsigned threads = layout->warps * kCouplingRows;
    Launch launch{.kernel = spec_of(element_type(type)),
                  .blocks = static_cast<unsigned>(std::min(ceil_div(layout->rows, threads), room)),
                  .threads = threads,
                  .shared_bytes = static_cast<unsigned>(shared_bytes(*layout, type)),
                  .layout = words_of(*layout),
                  .serves = kCallsWithInputs,
                  .takes_more_inputs = true};
    if (request.jit) {
      launch.kernel.constant_layout = launch.layout;
    }
    Launch finish = finish_launch(problem, type, problem.output_modes(), 0, request.device);
    finish.serves = kCallsWithoutInputs;
    draft.add_step(pass, {std::move(launch), std::move(finish)});
    return draft;
  }

  std::string arithmetic(const Problem& problem) const override {
    return plain_arithmetic(problem) + " on the constant's non-zeros";
  }

 private:
  std::shared_ptr<const CouplingLayout> layout_;
  double seconds_;
};

std::optional<Strategy> offer_for_group(const Group& group, const GpuRequest& request) {
  const std::shared_ptr<CouplingLayout> layout = write_layout(group);
  if (!layout || !choose_warps(*layout, group.type, request.device)) {
    return std::nullopt;
  }
  const double seconds = predict_seconds(group, *layout, request.device);
  return Strategy{std::make_shared<CouplingMethod>(layout, seconds), Algorithm::Gett, 0, seconds};
}

std::optional<double> forecast(const Group& group, const GpuRequest& request) {
  const std::optional<Strategy> strategy = offer_for_group(group, request);
  return strategy ? std::optional(strategy->predicted_seconds) : std::nullopt;
}

std::optional<Strategy> offer(const Inquiry& /*inquiry*/, double /*to_beat*/) {
  return std::nullopt;
}

std::vector<KernelSpec> builtins(int /*arch*/) {
  std::vector<KernelSpec> specs(kBuiltins.size());
  std::ranges::transform(kBuiltins, specs.begin(), spec_of);
  return specs;
}

}  // namespace

extern const Family kFamily = {.name = "coupling",
                               .builtins = builtins,
                               .offer = offer,
                               .offer_for_group = offer_for_group,
                               .forecast = forecast};

}  // namespace einloom::detail::coupling
