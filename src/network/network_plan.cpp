#include <iomanip>
#include <sstream>

#include "network/fusion.hpp"
#include "network/network_state.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace einloom {
namespace {

const detail::NetworkState& without_exponent(const detail::NetworkState& state) {
  if (state.options.strips_exponent) {
    detail::reject("the plan strips an exponent, which only run() returns");
  }
  return state;
}

std::string how_often(const detail::NetworkState& state, const detail::network::Step& step) {
  if (step.follows == detail::network::kOnce) {
    return " (once)";
  }
  return step.follows == 0
             ? ""
             : detail::concat(" (every ", state.digits[step.follows].period, " slices)");
}

}  // namespace

std::string detail::NetworkState::subscripts_of(std::span<const network::Step> group) const {
  const auto term = [&](int value) {
    const network::Indices& modes =
        schedule.is_intermediate(value)
            ? schedule.values[value].indices
            : (value == schedule.output() ? network.output : network.inputs[value]);
    std::string text;
    for (const int index : modes) {
      if (index != network::kNoIndex) {
        const std::string name = network.expression.label_name(network.indices[index].label);
        const bool is_number = name.back() >= '0' && name.back() <= '9';
        text += is_number && !text.empty() ? ' ' + name : name;
      }
    }
    return text;
  };
  std::string inputs;
  for (const int value : inputs_of(group)) {
    inputs += term(value) + ',';
  }
  inputs.pop_back();
  return inputs + "->" + term(group.back().d);
}

NetworkPlan::NetworkPlan(const Context& context, const Expression& expression,
                         const std::vector<TensorDescriptor>& inputs,
                         const TensorDescriptor& output, const NetworkOptions& options)
    : state_(std::make_shared<detail::NetworkState>(context, expression, inputs, output, options)) {
}

void NetworkPlan::execute(std::span<const void* const> inputs, void* output, Workspace workspace,
                          Stream stream, const Progress& progress, Share share) const {
  without_exponent(*state_).execute(1, inputs, 0, output, workspace, stream, {progress, share});
}

std::int64_t NetworkPlan::run(std::span<const void* const> inputs, void* output,
                              Workspace workspace, Stream stream, const RunOptions& options) const {
  return state_->execute(1, inputs, 0, output, workspace, stream, options);
}

void NetworkPlan::update(Scalar alpha, std::span<const void* const> inputs, Scalar beta,
                         void* output, Workspace workspace, Stream stream,
                         const Progress& progress) const {
  without_exponent(*state_).execute(alpha, inputs, beta, output, workspace, stream, {progress});
}

std::size_t NetworkPlan::required_workspace() const { return state_->workspace_bytes; }
std::size_t NetworkPlan::intermediate_bytes() const { return state_->intermediate_bytes; }
const Path& NetworkPlan::path() const { return state_->path; }
double NetworkPlan::predicted_seconds() const { return state_->seconds; }
std::uint64_t NetworkPlan::slice_count() const { return state_->portions; }

std::vector<SlicedMode> NetworkPlan::sliced_modes() const {
  std::vector<SlicedMode> modes;
  for (const detail::network::Cut& cut : state_->schedule.cuts()) {
    modes.push_back({state_->network.indices[cut.index].label, cut.chunk});
  }
  return modes;
}

double NetworkPlan::flops() const {
  const detail::network::Schedule& schedule = state_->schedule;
  const std::vector<detail::network::Cut> cuts = schedule.cuts();
  double total = 0;
  for (std::size_t i = 0; i < state_->steps.size(); ++i) {
    total += schedule.flops(schedule.steps[i]) * schedule.runs(schedule.steps[i], cuts);
  }
  return total;
}

std::vector<NetworkStep> NetworkPlan::steps() const {
  std::vector<NetworkStep> all;
  for (std::size_t i = 0; i < state_->steps.size(); ++i) {
    if (const auto group = state_->schedule.group_ending_at(i); !group.empty()) {
      all.push_back(
          {state_->subscripts_of(group), state_->steps[i].plans[0], group.back().ends_group});
    }
  }
  return all;
}

std::string NetworkPlan::explain() const {
  const detail::network::Schedule& schedule = state_->schedule;
  const std::vector<detail::network::PlannedStep>& planned = state_->steps;
  std::ostringstream text;
  text << std::setprecision(3) << "device: " << state_->context.device_name() << "\npath:";
  for (const std::vector<int>& entry : path()) {
    text << " (" << entry[0] << (entry.size() > 1 ? detail::concat(", ", entry[1]) : "") << ')';
  }
  text << "\nflops: " << flops() << "\nslices: ";
  if (slice_count() < UINT64_MAX) {
    text << slice_count();
  } else {
    text << schedule.runs(schedule.steps.back(), schedule.cuts());
  }
  for (const SlicedMode& mode : sliced_modes()) {
    text << ", " << state_->network.expression.label_name(mode.label) << " in chunks of "
         << mode.chunk;
  }
  text << '\n';
  if (planned.size() == 1) {
    return text.str() + planned[0].plans[0].explain();
  }
  text << "required_workspace: " << required_workspace()
       << "\nintermediate_bytes: " << intermediate_bytes()
       << "\npredicted_seconds: " << predicted_seconds()
       << "\n step      flops      bytes  subscripts; algorithm; arithmetic; kernel\n";
  for (std::size_t i = 0; i < planned.size(); ++i) {
    const detail::network::Step& step = schedule.steps[i];
    text << std::setw(5) << i + 1 << std::setw(11) << schedule.flops(step) << std::setw(11)
         << (step.is_inner ? 0 : schedule.bytes(step.d)) << "  "
         << state_->subscripts_of(std::span(&step, 1)) << how_often(*state_, step) << "; ";
    if (step.is_inner) {
      text << "fused with the next\n";
      continue;
    }
    const Plan& plan = planned[i].plans[0];
    text << plan.algorithm() << "; " << plan.arithmetic() << "; " << plan.kernel() << '\n';
  }
  return text.str();
}

}  // namespace einloom
