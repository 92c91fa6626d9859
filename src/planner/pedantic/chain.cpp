#include "planner/pedantic/chain.hpp"

#include <algorithm>

#include "planner/common/estimates.hpp"
#include "planner/common/mode_writer.hpp"
#include "planner/common/smooth_maximum.hpp"

namespace einloom::detail::pedantic {
namespace {

Launch chain_launch(const Problem& problem, const DeviceModel& device) {
  kernels::ChainLayout layout{};
  ModeWriter writer(problem, kA, layout.modes);
  layout.output = writer.append(problem.output_modes());
  writer.append_runs(problem.k, layout.run, layout.runs);
  layout.wide = writer.wide();
  for (const Tensor tensor : kTensors) {
    layout.types[tensor] = element_type(problem.type(tensor));
    layout.conjugate[tensor] = problem.tensors[tensor].conjugate();
  }
  const int64_t blocks = std::min(ceil_div(problem.output_count(), kernels::kChainThreads),
                                  int64_t{device.sm_count} * 256);
  return {.kernel = spec_of(element_type(problem.compute_type())),
          .blocks = static_cast<unsigned>(blocks),
          .threads = kernels::kChainThreads,
          .shared_bytes = 0,
          .layout = words_of(layout)};
}

// A warp's load takes a cycle for each line that it touches, and a thread waits for each batch.
double chain_seconds(const Problem& problem, const DeviceModel& device) {
  constexpr double kBatchCycles = 700;
  constexpr double kTermsPerBatch = 8;
  const Modes outputs = problem.output_modes();
  double term_cycles = 4;
  double bytes = tensor_bytes(problem, kD);
  for (const Tensor input : {kA, kB}) {
    const int64_t stride = outputs.empty() ? 0 : std::abs(outputs[0].stride[input]);
    term_cycles +=
        std::min(32.0, static_cast<double>(stride * problem.bytes_per_element(input)) / 4);
    bytes += tensor_bytes(problem, input);
  }
  const int64_t run = problem.k.empty() ? 1 : problem.k[0].extent;
  const auto batches = static_cast<double>(total_extent(problem.k)) / static_cast<double>(run) *
                       static_cast<double>(ceil_div(run, 8));
  const double warps = static_cast<double>(ceil_div(problem.output_count(), 32)) / device.sm_count;
  return kLaunchSeconds +
         smooth_maximum({batches * warps * kTermsPerBatch * term_cycles / device.clock_hz,
                         batches * std::max(1.0, warps / 32) * kBatchCycles / device.clock_hz,
                         1.3 * bytes / device.dram_bytes_per_second});
}

struct ChainMethod final : Method {
  Draft write(const Piece& pass, const GpuRequest& request) const override {
    check_kernel_rank(request.kernel_rank, 1);
    Draft draft{{}, "chain", chain_seconds(pass.problem, request.device), {}};
    if (request.lists_candidates) {
      draft.candidates = {
          {{draft.kernel, "1", "registers", draft.predicted_seconds, {}}, {"pedantic", {}}}};
    }
    draft.add_step(pass, {chain_launch(pass.problem, request.device)});
    return draft;
  }

  std::string arithmetic(const Problem& problem) const override {
    return plain_arithmetic(problem);
  }
};

}  // namespace

KernelSpec spec_of(ElementType sum) {
  return {"kernels/pedantic/entry.cuh", "CHAIN", {{"sum", sum}}};
}

Strategy chain_strategy(const Problem& problem, const DeviceModel& device) {
  return {std::make_shared<ChainMethod>(), Algorithm::Gett, 0, chain_seconds(problem, device)};
}

}  // namespace einloom::detail::pedantic
