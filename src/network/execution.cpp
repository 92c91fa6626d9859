// Runs the steps of a network, portion by portion.
#include <chrono>

#include "cuda/gpu.hpp"
#include "network/checkpoint.hpp"
#include "network/exponents.hpp"
#include "plan/plan_state.hpp"
#include "plan/takeover.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace einloom::detail {
namespace {

class ProgressReporter {
 public:
  ProgressReporter(const NetworkState& state, const Progress& progress, Stream stream,
                   std::uint64_t total)
      : state_(state), progress_(progress), stream_(stream), total_(total) {}

  // The host may be far ahead of a GPU, so the work that it has queued counts as time too.
  void after_step(std::uint64_t done, double queued_seconds) {
    if (!progress_) {
      return;
    }
    done_ = done;
    queued_seconds_ += queued_seconds;
    const std::chrono::duration<double> waited = Clock::now() - last_;
    if (done < total_ && std::max(waited.count(), queued_seconds_) >= kSecondsPerPoll) {
      report(done);
    }
  }

  void within_step() { after_step(done_, 0); }

  void finish() {
    if (has_reported_) {
      report(total_);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void report(std::uint64_t done) {
    const cuda::Gpu* gpu = Access::gpu(state_.context);
    if (gpu != nullptr && total_ > 1 && !gpu->is_capturing(stream_)) {
      gpu->synchronize(stream_);
    }
    progress_(done, total_);
    has_reported_ = true;
    queued_seconds_ = 0;
    last_ = Clock::now();
  }

  const NetworkState& state_;
  const Progress& progress_;
  Stream stream_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  Clock::time_point last_ = progress_ ? Clock::now() : Clock::time_point();
  double queued_seconds_ = 0;
  bool has_reported_ = false;
};

// Each step checks its own tensors, but only when those before it have run, and only their
// portions.
void check_terminals(const NetworkState& state, std::span<const void* const> inputs, void* output,
                     Workspace workspace) {
  const Footprint& written = state.terminals.back().footprint;
  for (std::size_t i = 0; i <= inputs.size(); ++i) {
    const Footprint& footprint = state.terminals[i].footprint;
    const bool is_input = i < inputs.size();
    const void* pointer = is_input ? inputs[i] : output;
    const auto name = [&] { return is_input ? concat("input ", i + 1) : "the output"; };
    if (footprint.begin == footprint.end) {
      continue;
    }
    if (pointer == nullptr) {
      reject("the pointer to ", name(), " is null");
    }
    if (reinterpret_cast<std::intptr_t>(pointer) % footprint.element_bytes != 0) {
      reject("the pointer to ", name(), " (", pointer, ") is not aligned to its ",
             footprint.element_bytes, "-byte elements");
    }
    if (is_input && overlap(output, written, pointer, footprint) != Overlap::No) {
      reject("the output overlaps ", name());
    }
    if (state.workspace_bytes != 0 &&
        overlap_with_range(pointer, footprint, workspace.data,
                           static_cast<int64_t>(state.workspace_bytes)) != Overlap::No) {
      reject("the workspace overlaps ", name());
    }
  }
}

void check_arguments(const NetworkState& state, std::span<const void* const> inputs, void* output,
                     Workspace workspace, Share share) {
  if (inputs.size() + 1 != state.terminals.size()) {
    reject("the plan has ", state.terminals.size() - 1, " inputs, but ", inputs.size(),
           " were given");
  }
  if (share.index >= share.count || share.count > UINT32_MAX) {
    reject("there is no share ", share.index, " of ", share.count);
  }
  if (share.count > 1 && state.options.min_slices <= 1) {
    reject("to share a plan's work, make it with min_slices above 1");
  }
  constexpr double kSecondsPerYear = 3.156e7;
  if (const double years = state.seconds / kSecondsPerYear / static_cast<double>(share.count);
      years > 100 || state.portions == UINT64_MAX) {
    fail(Status::NotSupported, "the run would take about ", years, " years");
  }
  if (const std::size_t given = workspace.data == nullptr ? 0 : workspace.size;
      given < state.workspace_bytes) {
    fail(Status::InsufficientWorkspace, "the plan needs ", state.workspace_bytes,
         " bytes of workspace but was given ", given);
  }
  if (state.workspace_bytes != 0 && reinterpret_cast<std::uintptr_t>(workspace.data) % 16 != 0) {
    reject("the workspace is not aligned to 16 bytes");
  }
  check_terminals(state, inputs, output, workspace);
}

// Of a share. The count of shares is below 2^32.
std::uint64_t first_portion(std::uint64_t portions, std::uint64_t share, std::uint64_t shares) {
  return portions / shares * share + portions % shares * share / shares;
}

// One execution of a share of the portions.
class PortionRunner {
 public:
  PortionRunner(const NetworkState& state, std::span<const void* const> inputs, void* output,
                Workspace workspace, Stream stream)
      : state_(state),
        schedule_(state.schedule),
        inputs_(inputs),
        output_(output),
        gauge_table_(static_cast<char*>(workspace.data)),
        arena_(gauge_table_ + state.gauges.bytes()),
        stream_(stream) {}

  // Returns the first step that must run. The results of earlier ones still hold.
  std::size_t start_portion(std::uint64_t portion, bool starts_sum) {
    const bool is_fresh = std::exchange(is_fresh_, false);
    portion_ = portion;
    starts_sum_ = starts_sum;
    if (const cuda::Gpu* gpu = Access::gpu(state_.context);
        gpu != nullptr && state_.gauges.bytes() != 0) {
      const std::size_t kept = is_fresh ? 0 : network::GaugeTable::kPortionOffset;
      gpu->clear_on(stream_, gauge_table_ + kept, state_.gauges.bytes() - kept);
    }
    if (is_fresh) {
      return 0;
    }
    int slowest_moved = 0;
    while (state_.digits[slowest_moved].of(portion) == 0) {
      ++slowest_moved;
    }
    const auto holds = [&](const network::Step& step) { return step.follows > slowest_moved; };
    return std::ranges::partition_point(schedule_.steps, holds) - schedule_.steps.begin();
  }

  void run_step_stripped(std::size_t i, network::Exponents& exponents) const {
    const network::Step& step = schedule_.steps[i];
    const bool is_output = step.d == schedule_.output();
    run_step(i, is_output ? exponents.factor_for_output(step) : 1, 0);
    if (!is_output) {
      exponents.strip(step, address(step.d), portion_);
    }
  }

  void run_step(std::size_t i, Scalar alpha, Scalar beta) const {
    const network::Step& step = schedule_.steps[i];
    const network::PlannedStep& planned = state_.steps[i];
    if (step.is_inner) {
      return;
    }
    std::size_t variant = 0;
    for (std::size_t bit = 0; bit < planned.ragged.size(); ++bit) {
      const network::PortionDigit& digit = planned.ragged[bit];
      variant |= std::size_t{digit.of(portion_) + 1 == digit.cut.count} << bit;
    }
    const Plan& first = planned.plans[variant];
    const PlanState& plan = Access::state(first);
    const Kernels chosen =
        planned.awaits_jit ? kernels_for_now(state_.context, first) : plan.own_kernels();
    const bool is_output = step.d == schedule_.output();
    const bool adds = step.d == schedule_.sum && !starts_sum_;
    char* const d = address(step.d);
    Call call{is_output ? alpha : 1,
              0,
              adds ? 1 : (is_output ? beta : 0),
              {address(step.a), step.b ? address(*step.b) : nullptr, d, d},
              {arena_ + planned.scratch_offset, plan.workspace_bytes},
              stream_};
    if (!planned.group_inputs.empty()) {
      return run_group(planned.group_inputs, plan, call, chosen);
    }
    const Form form = step.b ? Form::Contraction : Form::Reduction;
    std::array<kernels::Gauge, 2> gauges{};
    if (state_.gauges.measures(step.d)) {
      gauges = state_.gauges.of_value(gauge_table_, step.d,
                                      schedule_.volume(schedule_.values[step.d].indices),
                                      step.follows == network::kOnce);
      call.gauges = gauges;
      if (!planned.repeaters.empty() && chosen.declines_slowly) {
        call.gauges = std::span(gauges).first(1);
        plan.run(form, call, chosen);
        call.gauges = std::span(gauges).last(1);
        Access::state(planned.repeaters[variant]).run(form, call);
        return;
      }
    } else if (state_.restores_scale(step)) {
      gauges[0] = network::GaugeTable::restoring(gauge_table_);
      call.gauges = std::span(gauges).first(1);
    }
    plan.run(form, call, chosen);
  }

  char* address(int value) const {
    if (schedule_.is_intermediate(value)) {
      return arena_ + schedule_.values[value].offset;
    }
    const void* origin = value < schedule_.output() ? inputs_[value] : output_;
    char* pointer = const_cast<char*>(static_cast<const char*>(origin));
    for (const auto& [digit, bytes] : state_.terminals[value].moves) {
      pointer += digit.of(portion_) * bytes;
    }
    return pointer;
  }

 private:
  void run_group(const network::Indices& inputs, const PlanState& plan, Call call,
                 const Kernels& kernels) const {
    std::array<const void*, Group::kMostSteps + 1> pointers{};
    std::ranges::transform(inputs, pointers.begin(), [&](int value) { return address(value); });
    call.pointers[kA] = pointers[0];
    call.pointers[kB] = pointers[1];
    call.more_inputs = std::span(pointers).subspan(2, inputs.size() - 2);
    plan.run(Form::Group, call, kernels);
  }

  const NetworkState& state_;
  const network::Schedule& schedule_;
  std::span<const void* const> inputs_;
  void* output_;
  char* gauge_table_;
  char* arena_;
  Stream stream_;
  std::uint64_t portion_ = 0;
  bool is_fresh_ = true;
  bool starts_sum_ = true;
};

}  // namespace

int64_t NetworkState::execute(Scalar alpha, std::span<const void* const> inputs, Scalar beta,
                              void* output, Workspace workspace, Stream stream,
                              const RunOptions& run) const {
  if (alpha == 0.0 && scale_output) {
    scale_output->permute(beta, output, output, stream);
    return 0;
  }
  check_arguments(*this, inputs, output, workspace, run.share);
  if (copy_bits && alpha == 1.0 && beta == 0.0) {
    copy_bits->permute(1, inputs[0], output, stream);
    return 0;
  }
  const std::uint64_t first = first_portion(portions, run.share.index, run.share.count);
  const std::uint64_t end = first_portion(portions, run.share.index + 1, run.share.count);
  // A lone portion has nothing to go on from, and a checkpoint must not hold stale memory.
  const bool saves = !run.checkpoint.empty() && portions > 1;
  const bool writes_part = portions_per_sum < portions && run.share.count > 1;
  if (is_zero || first == end || writes_part || saves) {
    scale_output->permute(beta, output, output, stream);
  }
  if (is_zero || first == end) {
    return 0;
  }
  const Progress none;
  const bool is_one_launch =
      steps.size() == 1 && portions == 1 && context.backend() == Backend::Cuda;
  ProgressReporter reporter(*this, is_one_launch ? none : run.progress, stream, end - first);
  const std::function<void()> poll = [&] { reporter.within_step(); };
  const Watch watch(run.progress ? &poll : nullptr);
  PortionRunner runner(*this, inputs, output, workspace, stream);

  std::optional<network::Exponents> exponents;
  if (options.strips_exponent) {
    exponents.emplace(*this, output, stream);
  }
  std::optional<network::Checkpoint> checkpoint;
  std::uint64_t portion = first;
  if (saves) {
    void* const sum =
        schedule.is_intermediate(schedule.sum) ? runner.address(schedule.sum) : nullptr;
    if (const auto position = checkpoint.emplace(*this, run, inputs, output, sum, stream).load()) {
      portion = position->next_portion;
      if (exponents) {
        exponents->of_output() = position->exponent;
      }
    }
  }

  const double queued_seconds = is_for_gpu() ? seconds / static_cast<double>(portions) : 0;
  for (; portion < end; ++portion) {
    const bool completes_sum = portion + 1 == end || (portion + 1) % portions_per_sum == 0;
    const std::size_t last =
        steps.size() - (schedule.sum == schedule.output() || completes_sum ? 0 : 1);
    const bool starts_sum = portion == first || portion % portions_per_sum == 0;
    for (std::size_t i = runner.start_portion(portion, starts_sum); i < last; ++i) {
      exponents ? runner.run_step_stripped(i, *exponents) : runner.run_step(i, alpha, beta);
      if (i + 1 < last) {
        reporter.after_step(portion - first, 0);
      }
    }
    if (checkpoint && (portion + 1 == end || checkpoint->is_due())) {
      checkpoint->save({portion + 1, exponents ? exponents->of_output() : 0});
    }
    reporter.after_step(portion + 1 - first, queued_seconds);
  }
  reporter.finish();
  return exponents ? exponents->finish() : 0;
}

}  // namespace einloom::detail
