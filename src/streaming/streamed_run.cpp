// Runs a network round by round, while the chunks of the rounds beside it are being copied.
#include "streaming/streamed_run.hpp"

#include <bit>
#include <chrono>
#include <future>
#include <numeric>

#include "streaming/chunking.hpp"
#include "streaming/host_link.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"
#include "support/log.hpp"

namespace einloom::detail::streaming {
namespace {

void check_views(const network::Network& network, const std::vector<InputView>& inputs,
                 const OutputView& output) {
  network.check_output(output.tensor);
  const InputView written{output.data, output.tensor};
  for (std::size_t i = 0; i <= inputs.size(); ++i) {
    const InputView& view = i < inputs.size() ? inputs[i] : written;
    const std::string name = i < inputs.size() ? concat("input ", i + 1) : "the output";
    if (view.tensor.block()) {
      fail(Status::NotSupported, name, " is channel-blocked, and so must be on the device");
    }
    if (view.data == nullptr && view.tensor.element_count() != 0) {
      reject("the pointer to ", name, " is null");
    }
    if (i < inputs.size() && may_overlap(view, written)) {
      reject("the output overlaps ", name);
    }
  }
  const Operand whole = network.operand(output.tensor, network.output);
  Access::task(Reduction(whole, whole));  // refuses an overlap with itself
}

// The plans for one shape of the chunks.
struct RoundPlan {
  std::vector<TensorDescriptor> chunks;
  NetworkPlan network;
  std::optional<NetworkPlan> narrow_sum;
};

class Rounds {
 public:
  Rounds(const Context& context, const Expression& expression, const Chunking& chunking,
         std::size_t terminals, const NetworkOptions& options)
      : context_(context), chunking_(chunking), slots_(terminals) {
    for (const std::uint64_t round : chunking.distinct_rounds()) {
      std::vector<TensorDescriptor> inputs = chunks_in(round);
      const TensorDescriptor output = inputs.back();
      inputs.pop_back();
      std::optional<NetworkPlan> narrow_sum;
      TensorDescriptor sum = output;
      if (chunking.wide_sum_bytes() != 0) {
        sum = {DataType::F32, output.extents(), output.strides()};
        Labels labels(output.rank());
        std::iota(labels.begin(), labels.end(), 0);
        narrow_sum.emplace(context, Expression({labels}, labels), std::vector{sum}, output,
                           NetworkOptions{.memory_limit = 0});
      }
      plans_.push_back({chunks_in(round), {context, expression, inputs, sum, options}, narrow_sum});
      workspace_bytes_ = std::max(workspace_bytes_, plans_.back().network.required_workspace());
    }
  }

  std::size_t workspace_bytes() const { return workspace_bytes_; }
  std::size_t device_bytes() const { return chunking_.device_bytes() + workspace_bytes_; }

  double predicted_seconds() const {
    return std::max(chunking_.transfer_seconds(), plans_[0].network.predicted_seconds() *
                                                      static_cast<double>(chunking_.rounds()));
  }

  std::int64_t run(const std::vector<InputView>& inputs, void* output, const Buffer& memory,
                   const RunOptions& options) {
    lay_out(static_cast<char*>(memory.data()));
    const cuda::Gpu* gpu = Access::gpu(context_);
    const std::shared_ptr<const Lane> worker = take_lane(gpu);
    const std::uint64_t rounds = chunking_.rounds();
    Reporter reporter{options.progress, rounds};
    std::vector<const void*> pointers(inputs.size());
    std::int64_t exponent = 0;
    Slots& result = slots_.back();
    std::future<void> returning;
    for (std::uint64_t round = 0; round <= rounds; ++round) {
      for (std::size_t i = 0; i < inputs.size() && round < rounds; ++i) {
        if (Slots& slots = slots_[i]; slots.move_on(chunking_.chunk(i, round))) {
          upload(gpu, slots.current, static_cast<const char*>(inputs[i].data) + slots.held->offset,
                 slots.held->tensor);
          pointers[i] = slots.current;
        }
      }
      worker->finish();
      if (round % chunking_.rounds_per_sum() == 0) {
        if (returning.valid()) {
          returning.get();
        }
        if (result.held) {
          returning = std::async(round < rounds ? std::launch::async : std::launch::deferred,
                                 download, gpu, static_cast<char*>(output) + result.held->offset,
                                 result.current, result.held->tensor);
        }
        result.move_on(chunking_.chunk(inputs.size(), round));
      }
      if (round < rounds) {
        reporter.report(round);
        exponent = start(round, pointers, worker->stream, options, reporter);
      }
    }
    returning.get();
    reporter.finish();
    return exponent;
  }

 private:
  struct Slots {
    char* current = nullptr;
    char* other = nullptr;
    std::optional<Chunking::Chunk> held;

    // False if it holds that chunk already.
    bool move_on(Chunking::Chunk chunk) {
      if (held == chunk) {
        return false;
      }
      held = std::move(chunk);
      std::swap(current, other);
      return true;
    }
  };

  struct Reporter {
    using Clock = std::chrono::steady_clock;

    const Progress& progress;
    std::uint64_t rounds;
    Clock::time_point last = Clock::now();
    bool has_reported = false;

    void report(std::uint64_t done) {
      if (progress && rounds > 1 &&
          std::chrono::duration<double>(Clock::now() - last).count() >= kSecondsPerPoll) {
        progress(done, rounds);
        has_reported = true;
        last = Clock::now();
      }
    }

    void finish() const {
      if (has_reported) {
        progress(rounds, rounds);
      }
    }
  };

  std::vector<TensorDescriptor> chunks_in(std::uint64_t round) const {
    std::vector<TensorDescriptor> chunks;
    chunks.reserve(slots_.size());
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      chunks.push_back(packed_like(chunking_.chunk(i, round).tensor));
    }
    return chunks;
  }

  void lay_out(char* memory) {
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      slots_[i].current = memory;
      slots_[i].other = memory + (chunking_.slots(i) - 1) * chunking_.slot_bytes(i);
      memory += chunking_.slots(i) * chunking_.slot_bytes(i);
    }
    wide_sum_ = memory;
    workspace_ = {memory + chunking_.wide_sum_bytes(), workspace_bytes_};
  }

  std::int64_t start(std::uint64_t round, std::span<const void* const> inputs, Stream stream,
                     const RunOptions& options, Reporter& reporter) const {
    const RoundPlan& plan = *std::ranges::find(plans_, chunks_in(round), &RoundPlan::chunks);
    char* const result = slots_.back().current;
    if (chunking_.rounds() == 1) {
      return plan.network.run(inputs, result, workspace_, stream, options);
    }
    const std::uint64_t term = round % chunking_.rounds_per_sum();
    plan.network.update(1, inputs, term == 0 ? 0 : 1, plan.narrow_sum ? wide_sum_ : result,
                        workspace_, stream,
                        [&](std::uint64_t, std::uint64_t) { reporter.report(round); });
    if (plan.narrow_sum && term + 1 == chunking_.rounds_per_sum()) {
      plan.narrow_sum->execute(std::array<const void*, 1>{wide_sum_}, result, {}, stream);
    }
    return 0;
  }

  const Context& context_;
  const Chunking& chunking_;
  std::vector<Slots> slots_;
  std::vector<RoundPlan> plans_;
  std::size_t workspace_bytes_ = 0;
  char* wide_sum_ = nullptr;
  Workspace workspace_;
};

}  // namespace

std::int64_t run_streamed(const Context& context, const Expression& expression,
                          const std::vector<InputView>& inputs, const OutputView& output,
                          NetworkOptions options, const RunOptions& run, const Forecast& forecast,
                          std::size_t free_chunk_bytes) {
  std::vector<TensorDescriptor> terminals;
  terminals.reserve(inputs.size() + 1);
  for (const InputView& input : inputs) {
    terminals.push_back(input.tensor);
  }
  const network::Network network(expression, terminals);
  check_views(network, inputs, output);
  terminals.push_back(output.tensor);
  if (output.tensor.element_count() == 0) {
    return 0;
  }
  const bool stays_whole =
      !run.checkpoint.empty() || options.strips_exponent || options.min_slices > 1;
  const bool is_pedantic =
      Access::completed(options.preference, context).math_mode() == MathMode::Pedantic;
  options.fits_device = true;
  for (std::size_t limit = options.memory_limit;;) {
    Chunking chunking(network, terminals);
    options.memory_limit = limit;
    if (!stays_whole) {
      const std::size_t all = std::min(limit, context.available_bytes() / 4 * 3);
      chunking.choose(free_chunk_bytes + all / 8 * (inputs.size() > 2 ? 4 : 7), is_pedantic);
      if (limit != kNoWorkspaceLimit) {
        options.memory_limit -=
            std::max(chunking.device_bytes(), free_chunk_bytes) - free_chunk_bytes;
      }
    }
    // A chunk is not the constant that was declared.
    std::erase_if(options.constants, [&](const SparseConstant& constant) {
      return constant.input < inputs.size() && chunking.slots(constant.input) > 1;
    });
    Rounds rounds(context, expression, chunking, terminals.size(), options);
    std::optional<Buffer> memory;
    try {
      memory.emplace(context, rounds.device_bytes());
    } catch (const Error& error) {
      const std::size_t counted = stays_whole ? rounds.workspace_bytes() : rounds.device_bytes();
      if (error.status() != Status::AllocFailed || counted <= 4 * kFreeChunkBytes) {
        throw;
      }
      limit = std::bit_floor(std::min(limit, counted) - 1);
      continue;
    }
    log(LogLevel::Info, "operands from the host take ", chunking.rounds(), " rounds, and ",
        rounds.device_bytes(), " bytes on the device", chunking.describe());
    if (forecast) {
      forecast(rounds.predicted_seconds() / static_cast<double>(run.share.count));
    }
    return rounds.run(inputs, output.data, *memory, run);
  }
}

}  // namespace einloom::detail::streaming

namespace einloom {

std::int64_t einsum_from_host(const Context& context, const Expression& expression,
                              const std::vector<InputView>& inputs, const OutputView& output,
                              NetworkOptions options, const RunOptions& run,
                              const Forecast& forecast) {
  return detail::streaming::run_streamed(context, expression, inputs, output, std::move(options),
                                         run, forecast, detail::streaming::kFreeChunkBytes);
}

}  // namespace einloom
