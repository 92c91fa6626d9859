// From an expression to the plans of its steps.
#include "network/network_state.hpp"

#include "cpu/blockwise.hpp"
#include "network/arena.hpp"
#include "network/fusion.hpp"
#include "network/layout.hpp"
#include "network/tree.hpp"
#include "plan/math_settings.hpp"
#include "plan/plan_state.hpp"
#include "plan/takeover.hpp"
#include "problem/types.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace einloom::detail {
namespace {

using network::PlannedStep;
using network::PortionDigit;

// Over all portions. A network may have thousands of steps that a compiler could not make faster.
constexpr double kLeastSecondsToCompile = 10e-6;
constexpr double kLeastBytesToCompile = 8 << 20;

double predicted_seconds(const Context& context, const Operation& operation,
                         const PlanPreference& preference, std::size_t workspace_limit) {
  const PlanRequest request = make_request(context, operation, preference, workspace_limit);
  const std::optional<GpuRequest> gpu = gpu_request_for(Access::gpu(context), request);
  return gpu ? predicted_seconds_of(choose_strategies(*request.task, *gpu)) : 0;
}

// Null if too few of its values are 0.
std::shared_ptr<const Nonzeros> offsets_of(const TensorDescriptor& tensor,
                                           const std::vector<int64_t>& positions) {
  constexpr int64_t kMostNonzeros = 1 << 13;
  if (tensor.block() ||
      std::ssize(positions) > std::min(kMostNonzeros, tensor.element_count() / 2)) {
    return nullptr;
  }
  auto offsets = std::make_shared<Nonzeros>();
  for (int64_t rest : positions) {
    int64_t offset = 0;
    for (std::size_t mode = tensor.rank(); mode-- > 0; rest /= tensor.extents()[mode]) {
      offset += rest % tensor.extents()[mode] * tensor.strides()[mode];
    }
    offsets->insert(offset);
  }
  return offsets;
}

std::vector<network::Terminal> terminals_of(const network::Network& network,
                                            const std::vector<TensorDescriptor>& inputs,
                                            const TensorDescriptor& output,
                                            const std::vector<SparseConstant>& constants) {
  network.check_output(output);
  std::vector<network::Terminal> terminals;
  terminals.reserve(inputs.size() + 1);
  for (const TensorDescriptor& input : inputs) {
    terminals.push_back({input});
  }
  terminals.push_back({output});
  for (const auto& [input, nonzeros] : constants) {
    if (input >= inputs.size()) {
      reject("there is no input ", input + 1, " to be a constant");
    }
    for (const int64_t position : nonzeros) {
      if (position < 0 || position >= inputs[input].element_count()) {
        reject("input ", input + 1, " has no element ", position);
      }
    }
    terminals[input].nonzeros = offsets_of(inputs[input], nonzeros);
  }
  return terminals;
}

NetworkOptions completed(NetworkOptions options, const Context& context, std::size_t inputs) {
  if (!options.conjugate.empty() && options.conjugate.size() != inputs) {
    reject("there are ", inputs, " inputs, but `conjugate` lists ", options.conjugate.size());
  }
  options.conjugate.resize(inputs);
  options.preference = Access::completed(options.preference, context);
  return options;
}

}  // namespace

NetworkState::NetworkState(const Context& on, const Expression& expression,
                           const std::vector<TensorDescriptor>& inputs,
                           const TensorDescriptor& output, NetworkOptions given)
    : context(on),
      options(completed(std::move(given), on, inputs.size())),
      network(expression, inputs),
      terminals(terminals_of(network, inputs, output, std::exchange(options.constants, {}))),
      room(first_room()),
      searched(options.path ? network::Order{*options.path} : search_order(network, goal())),
      pairs(pairs_of(network, searched.path)),
      path(network::path_of(static_cast<int>(inputs.size()), pairs)),
      schedule(first_schedule(pairs)),
      gauges(schedule) {
  is_zero = inputs.size() > 1 && std::count(schedule.chunks.begin(), schedule.chunks.end(), 0) > 0;
  // Groups need less memory, and so may need no cuts.
  bool is_fused = !is_zero && options.sliced_modes.empty() && options.min_slices <= 1 && fuse(true);
  if (!is_zero && !is_fused) {
    cut_to_room(searched.pieces);
    is_fused = !schedule.cuts().empty() && fuse(false);
  }
  // The caller's function need not live as long as the plan.
  options.search_progress = nullptr;
  for (const network::Cut& cut : schedule.cuts()) {
    digits.push_back({cut, portions});
    const auto count = static_cast<std::uint64_t>(cut.count);
    portions = portions > UINT64_MAX / count ? UINT64_MAX : portions * count;
    portions_per_sum = network.indices[cut.index].in_output ? portions_per_sum : portions;
  }
  describe_terminals();
  if (!is_one_operation() || options.min_slices > 1) {
    scale_output.emplace(context, Permutation(whole_output(), whole_output()),
                         PlanPreference().set_gpu_arch(options.preference.gpu_arch()));
  }
  if (!is_zero) {
    plan_steps(is_fused);
    predict_seconds();
    plan_copy_of_bits();
  }
}

void NetworkState::plan_copy_of_bits() {
  const DataType type = terminals.back().tensor.type();
  const int bytes = element_bytes(type);
  if (!is_integer(type) || bytes == 1 || terminals.size() != 2 || scale_output ||
      terminals[0].tensor.type() != type || terminals[0].tensor.block() ||
      terminals[1].tensor.block() ||
      !std::ranges::all_of(network.indices, &network::Index::in_output)) {
    return;
  }
  const auto as_floats = [&](int value) {
    Operand floats = operand(value, schedule.chunks);
    floats.tensor = {bytes == 2 ? DataType::F16 : make_type(false, bytes == 8),
                     floats.tensor.extents(), floats.tensor.strides()};
    return floats;
  };
  copy_bits.emplace(context, Permutation(as_floats(0), as_floats(1)),
                    PlanPreference().set_gpu_arch(options.preference.gpu_arch()));
}

network::Schedule NetworkState::first_schedule(const network::Pairs& order) const {
  const TensorDescriptor& output = terminals.back().tensor;
  std::vector<TensorDescriptor> inputs;
  inputs.reserve(network.inputs.size());
  for (std::size_t i = 0; i < network.inputs.size(); ++i) {
    inputs.push_back(terminals[i].tensor);
  }
  if (options.strips_exponent &&
      (is_integer(output.type()) || is_16_bit(output.type()) || output.block())) {
    fail(Status::NotSupported,
         "to strip the exponent, the output must be f32, f64, c64 or c128, with no channel block");
  }
  const bool is_pair = inputs.size() == 2;
  const bool is_pedantic = MathRequest::of(options.preference).mode == MathMode::Pedantic;
  // Neither Pedantic's kernels nor a step of several passes take mixed types or a gauge.
  const auto is_blocked = [](const TensorDescriptor& tensor) { return tensor.block().has_value(); };
  const bool needs_one_type =
      output.type() == DataType::F16 &&
      (is_pedantic || is_blocked(output) || std::any_of(inputs.begin(), inputs.end(), is_blocked));
  const auto schedule_with = [&](bool sums_early) {
    network::Schedule made(network, order, inputs, output,
                           {sums_early, needs_one_type && !is_pair, !is_pedantic});
    for (std::size_t i = 0; i < inputs.size() && is_for_gpu(); ++i) {
      made.values[i].nonzeros = terminals[i].nonzeros;
    }
    if (options.strips_exponent) {
      made.add_portions_separately();
    }
    if (network::GaugeTable(made).bytes() == 0) {
      return made;
    }
    network::Schedule gauged = made;
    widen_halves(gauged, is_for_gpu());
    if (2 * network::GaugeTable(gauged).bytes() <= options.memory_limit) {
      return gauged;
    }
    widen_halves(made, false);
    return made;
  };
  // Two inputs make one operation, which keeps Pedantic's order and runs without any memory.
  network::Schedule made = schedule_with(!is_pair || !(is_pedantic || needs_one_type));
  if (is_pair && made.steps.size() > 1 &&
      place_intermediates(made) + static_cast<double>(network::GaugeTable(made).bytes()) >
          static_cast<double>(options.memory_limit)) {
    return schedule_with(false);
  }
  return made;
}

std::size_t NetworkState::arena_limit() const {
  return options.memory_limit - (options.memory_limit == kNoWorkspaceLimit ? 0 : gauges.bytes());
}

// Tgett and Ttgt apply to contractions alone, and the kernel rank is meant for those.
PlanPreference NetworkState::preference_for(const network::Step& step) const {
  PlanPreference preference = options.preference;
  return step.b || schedule.steps.size() == 1
             ? preference
             : preference.set_algorithm(Algorithm::Default).set_kernel_rank(0);
}

// Modes that do not matter are left out of all tensors alike.
Operand NetworkState::operand(int value, std::span<const int64_t> extents) const {
  const auto matters = [&](int index) {
    return index != network::kNoIndex &&
           (schedule.chunks[index] != 1 || schedule.is_blocked[index]);
  };
  if (schedule.is_intermediate(value)) {
    network::Indices modes = schedule.values[value].indices;
    std::erase_if(modes, [&](int index) { return !matters(index); });
    std::vector<int64_t> whole(modes.size());
    std::vector<int64_t> strides(modes.size());
    int64_t packed = 1;
    for (std::size_t i = modes.size(); i-- > 0;) {
      whole[i] = schedule.chunks[modes[i]];
      if (!network::contains(schedule.values[value].broadcast, modes[i])) {
        strides[i] = std::exchange(packed, packed * whole[i]);
      }
    }
    return network.operand({schedule.values[value].type, std::move(whole), std::move(strides)},
                           modes, extents);
  }
  const bool is_input = value < schedule.output();
  network::Indices modes = is_input ? network.inputs[value] : network.output;
  std::replace_if(modes.begin(), modes.end(), std::not_fn(matters), network::kNoIndex);
  Operand result = network.operand(terminals[value].tensor, modes, extents);
  result.op = is_input && options.conjugate[value] ? Operator::Conjugate : Operator::Identity;
  return result;
}

std::vector<int64_t> NetworkState::extents_in(std::uint64_t portion) const {
  std::vector<int64_t> extents = schedule.chunks;
  for (const PortionDigit& digit : digits) {
    const network::Cut& cut = digit.cut;
    extents[cut.index] =
        std::min(cut.chunk, network.indices[cut.index].extent - digit.of(portion) * cut.chunk);
  }
  return extents;
}

Operation NetworkState::operation(const network::Step& step,
                                  std::span<const int64_t> extents) const {
  std::vector<int64_t> narrowed;
  if (const network::Indices& broadcast = schedule.values[step.d].broadcast; !broadcast.empty()) {
    narrowed.assign(extents.begin(), extents.end());
    for (const int index : broadcast) {
      narrowed[index] = 1;
    }
    extents = narrowed;
  }
  const std::optional<Operand> b = step.b ? std::optional(operand(*step.b, extents)) : std::nullopt;
  return Access::network_step(operand(step.a, extents), b ? &*b : nullptr, operand(step.d, extents),
                              gauges.measures(step.d) || restores_scale(step));
}

void NetworkState::describe_terminals() {
  // A lone operation checks its own arguments.
  if (is_one_operation()) {
    return;
  }
  for (int value = 0; value <= schedule.output(); ++value) {
    network::Terminal& terminal = terminals[value];
    const TensorDescriptor& tensor = terminal.tensor;
    const bool is_input = value < schedule.output();
    const network::Indices& modes = is_input ? network.inputs[value] : network.output;
    const Operand whole = network.operand(tensor, modes);
    const Operation pass = is_input ? Reduction(whole, {{tensor.type(), {}}, {}})
                                    : Reduction(whole, whole);  // refuses an overlap with itself
    terminal.footprint = Access::task(pass)->tensors[kA].footprint;
    for (const PortionDigit& digit : digits) {
      int64_t stride = 0;
      for (std::size_t i = 0; i < modes.size(); ++i) {
        stride += modes[i] == digit.cut.index ? tensor.strides()[i] : 0;
      }
      if (stride != 0) {
        terminal.moves.emplace_back(digit, stride * digit.cut.chunk * element_bytes(tensor.type()));
      }
    }
  }
}

void NetworkState::plan_steps(bool is_fused) {
  const bool alone = schedule.steps.size() == 1;
  const bool for_gpu = is_for_gpu();
  const auto predict = [&](const network::Step& step) {
    return predicted_seconds(context, operation(step, schedule.chunks), preference_for(step),
                             arena_limit());
  };
  if (!is_fused) {
    choose_layouts(schedule);
  }
  if (for_gpu) {
    refine_layouts(schedule, predict);
  }

  const std::vector<network::Lifetime> lifetimes = lifetimes_of(schedule);
  const std::vector<network::Cut> cuts = schedule.cuts();
  std::vector<std::size_t> tops(schedule.steps.size());
  steps.resize(schedule.steps.size());
  // Starting threads takes longer than finding a few plans in the cache.
  const bool compiles =
      options.preference.jit_mode() == JitMode::Default && !options.compiles_in_background;
  const bool spread = for_gpu && (compiles || steps.size() > 32);
  in_parallel(steps.size(), spread, [&](std::size_t i) {
    const network::Step& step = schedule.steps[i];
    const std::span<const network::Step> members = schedule.group_ending_at(i);
    if (members.empty()) {
      return;
    }
    const bool is_group = step.ends_group;
    PlannedStep& planned = steps[i];
    planned.group_inputs = is_group ? inputs_of(members) : network::Indices();
    const network::Indices used = schedule.indices_of(step);
    std::copy_if(digits.begin(), digits.end(), std::back_inserter(planned.ragged),
                 [&](const PortionDigit& digit) {
                   return network.indices[digit.cut.index].extent % digit.cut.chunk != 0 &&
                          network::contains(used, digit.cut.index);
                 });
    std::vector<Operation> operations;
    for (unsigned last = 0; last < 1U << planned.ragged.size(); ++last) {
      std::vector<int64_t> extents = schedule.chunks;
      for (std::size_t bit = 0; bit < planned.ragged.size(); ++bit) {
        if (const network::Cut& cut = planned.ragged[bit].cut; (last >> bit & 1) != 0) {
          extents[cut.index] = network.indices[cut.index].extent % cut.chunk;
        }
      }
      operations.push_back(is_group ? Access::network_group(group_of(members))
                                    : operation(step, extents));
    }

    const std::vector<network::Gap> gaps = gaps_during(i, schedule, lifetimes, arena_limit());
    std::size_t scratch_limit = 0;
    for (const network::Gap& gap : gaps) {
      scratch_limit = std::max(scratch_limit, gap.bytes);
    }
    // Equal steps then have equal plans, in the cache and in files. A group was chosen to fit.
    if (options.memory_limit == kNoWorkspaceLimit || is_group) {
      scratch_limit = kNoWorkspaceLimit;
    }
    PlanPreference preference = preference_for(step);
    const auto repays_compiling = [&](double of_one_run) {
      return schedule.bytes(step.d) >= kLeastBytesToCompile ||
             schedule.runs(step, cuts) * of_one_run >= kLeastSecondsToCompile;
    };
    const bool may_compile = for_gpu && preference.jit_mode() == JitMode::Default;
    const bool later = may_compile && options.compiles_in_background && may_take_over(preference);
    if (later || (may_compile && !alone && !is_group && !repays_compiling(predict(step)))) {
      preference.set_jit_mode(JitMode::None);
    }
    std::size_t scratch = 0;
    for (const Operation& variant : operations) {
      planned.plans.emplace_back(context, variant, preference, scratch_limit);
      scratch = std::max(scratch, planned.plans.back().required_workspace());
      planned.awaits_jit =
          later && repays_compiling(Access::state(planned.plans[0]).predicted_seconds);
      if (planned.awaits_jit) {
        prepare_takeover(context, Access::state(planned.plans.back()));
      }
    }
    // A JIT stream kernel has a block for each box, and those take long even to decline.
    const bool specializes = planned.awaits_jit || preference.jit_mode() == JitMode::Default;
    if (gauges.measures(step.d) && specializes && scratch == 0) {
      preference.set_jit_mode(JitMode::None)
          .set_kernel_rank(0)
          .set_autotune_mode(AutotuneMode::None);
      for (const Operation& variant : operations) {
        planned.repeaters.emplace_back(context, variant, preference, scratch_limit);
      }
    }
    if (scratch > 0) {
      planned.scratch_offset = std::find_if(gaps.begin(), gaps.end(), [&](const network::Gap& gap) {
                                 return gap.bytes >= scratch;
                               })->offset;
      tops[i] = planned.scratch_offset + scratch;
    }
  });
  workspace_bytes =
      std::max(intermediate_bytes, gauges.bytes() + *std::max_element(tops.begin(), tops.end()));
}

void NetworkState::predict_seconds() {
  constexpr double kSecondsOfCpuCall = 1e-6;
  const std::vector<network::Cut> cuts = schedule.cuts();
  const auto moved = [&](int value, bool is_inner) { return is_inner ? 0 : schedule.bytes(value); };
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const network::Step& step = schedule.steps[i];
    double once = 0;
    if (!is_for_gpu()) {
      const double read =
          moved(step.a, step.is_inner) + (step.b ? moved(*step.b, step.is_inner) : 0);
      once = kSecondsOfCpuCall + cpu::seconds_of_step(schedule.values[step.d].type,
                                                      schedule.volume(schedule.indices_of(step)),
                                                      read, moved(step.d, step.is_inner));
    } else if (!steps[i].plans.empty()) {
      once = Access::state(steps[i].plans[0]).predicted_seconds;
    }
    steps[i].seconds = once * schedule.runs(step, cuts);
    seconds += steps[i].seconds;
  }
}

}  // namespace einloom::detail
