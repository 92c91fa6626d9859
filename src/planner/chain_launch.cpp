#include "planner/chain_launch.hpp"

#include <algorithm>

#include "planner/mode_writer.hpp"
#include "planner/smooth_maximum.hpp"

namespace einloom::detail {

ChainLaunch chain_launch(const Problem& problem, const DeviceModel& device) {
  const int64_t blocks = std::min(ceil_div(problem.output_count(), kernels::kChainThreads),
                                  int64_t{device.sm_count} * 256);
  ChainLaunch launch{builtin_chain(element_type(problem.compute_type())),
                     {},
                     static_cast<unsigned>(blocks),
                     kernels::kChainThreads,
                     0,
                     kA};
  kernels::ChainLayout& layout = launch.layout;
  ModeWriter writer(problem, kA, layout.modes);
  layout.output = writer.append(problem.output_modes());
  layout.runs = writer.append(problem.k);
  layout.run.extent = make_divisor(1);
  if (!problem.k.empty()) {
    layout.run = layout.modes[layout.runs.first_mode++];
    layout.runs.extent /= layout.run.extent.value;
    --layout.runs.mode_count;
  }
  layout.wide = writer.wide();
  for (const Tensor tensor : kTensors) {
    layout.types[tensor] = element_type(problem.type(tensor));
    layout.conjugate[tensor] = problem.tensors[tensor].conjugate();
  }
  return launch;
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
  return 2e-6 +
         smooth_maximum({batches * warps * kTermsPerBatch * term_cycles / device.clock_hz,
                         batches * std::max(1.0, warps / 32) * kBatchCycles / device.clock_hz,
                         1.3 * bytes / device.dram_bytes_per_second});
}

}  // namespace einloom::detail
