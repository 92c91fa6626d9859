// Gives a network's schedule its groups, and an order of contraction that suits them.
#include "cpu/blockwise.hpp"
#include "network/arena.hpp"
#include "network/fusion.hpp"
#include "network/layout.hpp"
#include "network/network_state.hpp"
#include "network/passes.hpp"
#include "network/tree.hpp"
#include "plan/plan_state.hpp"
#include "support/access.hpp"

namespace einloom::detail {
namespace {

// A step with less work takes about as long as its launch.
constexpr double kLeastTermsToPredict = 1 << 18;
constexpr double kSecondsOfShortStep = 2.5e-6;

// The search for passes takes time by the square of this.
constexpr std::size_t kMostInputsInPasses = 4096;

constexpr double kMostFlopsOfOtherOrder = 1.25;
constexpr double kLeastGainOfOtherOrder = 1.02;

double flops_of(const network::Schedule& schedule) {
  double flops = 0;
  for (const network::Step& step : schedule.steps) {
    flops += schedule.flops(step);
  }
  return flops;
}

// A network that awaits its cuts may have steps that are too large even to plan.
bool could_run(const network::Schedule& schedule) {
  constexpr double kMostBytes = 0x1p38;
  return std::ranges::all_of(schedule.steps, [&](const network::Step& step) {
    return std::max({schedule.bytes(step.a), schedule.bytes(step.b.value_or(step.a)),
                     schedule.bytes(step.d)}) <= kMostBytes;
  });
}

bool has_groups(const network::Schedule& schedule) {
  return std::ranges::any_of(schedule.steps, &network::Step::ends_group);
}

// A pass needs three copies of its box in shared memory. Tensor cores apply an operand of 16 real
// terms, or 8 complex ones, in about the time that its box takes to pass through.
network::PassRules pass_rules(const std::optional<GpuRequest>& gpu, DataType type) {
  constexpr double kShareOfBox = 0.29;
  constexpr double kRunBytes = 64;
  const double bytes = gpu ? kShareOfBox * gpu->device.shared_bytes_per_sm : cpu::kBlockBytes / 2;
  return {bytes / element_bytes(type), kRunBytes / element_bytes(type),
          is_complex(type) ? 8.0 : 16.0};
}

}  // namespace

// Other arithmetic, and a choice of kernel or algorithm, are meant for single steps.
bool NetworkState::may_fuse() const {
  const PlanPreference& preference = options.preference;
  const MathRequest math = MathRequest::of(preference);
  return options.fuses && !options.strips_exponent && math.mode != MathMode::Pedantic &&
         !math.eager && preference.kernel_rank() == 0 && !makes_copies(preference.algorithm()) &&
         gauges.bytes() == 0 && (has_large_intermediate(schedule) || has_sparse_constant(schedule));
}

Group NetworkState::group_of(std::span<const network::Step> members) const {
  network::Indices values = inputs_of(members);
  std::vector<Operand> inputs;
  inputs.reserve(values.size());
  for (const int value : values) {
    inputs.push_back(operand(value, schedule.chunks));
  }
  const auto number_of = [&](int value) {
    return static_cast<int>(std::ranges::find(values, value) - values.begin());
  };
  std::vector<Group::Pair> steps_of_group;
  for (const network::Step& step : members) {
    steps_of_group.push_back({number_of(step.a), number_of(*step.b)});
    values.push_back(step.d);
  }
  Group group(inputs, std::move(steps_of_group), operand(values.back(), schedule.chunks));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_sparse_constant(schedule, values[i])) {
      group.values[i].nonzeros = schedule.values[values[i]].nonzeros;
    }
  }
  return group;
}

// The choice does not depend on the memory limit, so a limit that it fits in changes nothing.
std::optional<NetworkState::FusedTrial> NetworkState::try_fusion(
    const std::optional<GpuRequest>& gpu) {
  const auto alone = [&](const network::Step& step) {
    const double terms = schedule.volume(schedule.indices_of(step));
    if (terms < kLeastTermsToPredict) {
      return kSecondsOfShortStep;
    }
    if (gpu) {
      return predicted_seconds_of(
          choose_strategies(*Access::task(operation(step, schedule.chunks)), *gpu));
    }
    return cpu::seconds_of_step(schedule.values[step.d].type, terms,
                                schedule.bytes(step.a) + (step.b ? schedule.bytes(*step.b) : 0),
                                schedule.bytes(step.d));
  };
  const auto together = [&](std::span<const network::Step> members) {
    const Group group = group_of(members);
    return gpu ? forecast(group, *gpu) : cpu::forecast(group);
  };
  if (!could_run(schedule)) {
    return std::nullopt;
  }
  choose_layouts(schedule);
  FusedTrial trial{fuse_steps(schedule, {alone, together}), 0};
  for (std::size_t i = 0; gpu && i < schedule.steps.size(); ++i) {
    if (schedule.steps[i].ends_group) {
      const std::optional<Strategy> strategy =
          offer_for_group(group_of(schedule.group_ending_at(i)), *gpu);
      if (!strategy) {
        return std::nullopt;
      }
      trial.scratch_bytes = std::max(trial.scratch_bytes, strategy->workspace_bytes);
    }
  }
  return trial;
}

std::vector<network::Pairs> NetworkState::orders_for_fusion(
    const std::optional<GpuRequest>& gpu) const {
  std::vector<network::Pairs> orders;
  // Another order of an FP16 network could need gauges.
  if (options.path || terminals.back().tensor.type() == DataType::F16 ||
      (options.search != PathSearch::Auto && options.search != PathSearch::Thorough)) {
    return orders;
  }
  const auto add = [&](std::optional<network::Pairs> order) {
    if (order && *order != pairs && std::ranges::find(orders, *order) == orders.end()) {
      orders.push_back(std::move(*order));
    }
  };
  if (const std::optional<Path> lean =
          search_path_on_chip(network, is_complex(terminals.back().tensor.type()))) {
    add(pairs_of(network, *lean));
  }
  // Orders that tie in their counts may differ much in how the operands lie.
  for (int last = 0; network.inputs.size() == 3 && last < 3; ++last) {
    const network::Pairs order = {std::minmax({(last + 1) % 3, (last + 2) % 3}), {last, 3}};
    if (flops_of(first_schedule(order)) < kMostFlopsOfOtherOrder * flops_of(schedule)) {
      add(order);
    }
  }
  int large = 0;
  double bytes = 0;
  for (int input = 0; input < schedule.output(); ++input) {
    large = schedule.bytes(input) > schedule.bytes(large) ? input : large;
    bytes += schedule.bytes(input);
  }
  if (schedule.bytes(large) > 0.9 * bytes && network.inputs.size() <= kMostInputsInPasses) {
    add(pairs_in_passes(network, large, schedule.values[large].indices,
                        pass_rules(gpu, schedule.values[large].type)));
  }
  return orders;
}

bool NetworkState::fuse(bool may_reorder) {
  if (!may_fuse()) {
    return false;
  }
  // The task counts only for the algorithms that are not fused.
  const std::optional<GpuRequest> gpu =
      gpu_request_for(Access::gpu(context), {nullptr, options.preference, kNoWorkspaceLimit});
  std::vector<network::Pairs> orders =
      may_reorder ? orders_for_fusion(gpu) : std::vector<network::Pairs>();
  if (orders.empty() && !has_steps_to_join(schedule) && !has_sparse_constant(schedule)) {
    return false;
  }
  orders.insert(orders.begin(), pairs);
  network::Schedule given = schedule;
  network::Schedule best = given;
  std::optional<FusedTrial> best_trial;
  const network::Pairs* best_order = nullptr;
  for (const network::Pairs& order : orders) {
    schedule = &order == orders.data() ? given : first_schedule(order);
    const std::optional<FusedTrial> trial = try_fusion(gpu);
    if (trial && (!best_trial || kLeastGainOfOtherOrder * trial->seconds < best_trial->seconds)) {
      best_trial = trial;
      best_order = &order;
      best = schedule;
    }
  }
  const double bytes =
      best_trial ? place_intermediates(best) + static_cast<double>(best_trial->scratch_bytes) : 0;
  if (!best_trial || (best_order == orders.data() && !has_groups(best)) ||
      bytes > std::min(static_cast<double>(room), 0x1p52)) {
    schedule = std::move(given);
    return false;
  }
  schedule = std::move(best);
  pairs = *best_order;
  path = network::path_of(schedule.output(), pairs);
  // Cuts are chosen without groups, so those need the room that they were chosen for.
  intermediate_bytes = std::max(intermediate_bytes, static_cast<std::size_t>(bytes));
  return true;
}

}  // namespace einloom::detail
