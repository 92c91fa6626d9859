#include "planner/fused/cost_model.hpp"

#include <cmath>

#include "planner/common/estimates.hpp"
#include "planner/common/smooth_maximum.hpp"
#include "planner/fused/deals.hpp"

namespace einloom::detail::fused {
namespace {

constexpr double kInstructionsPerCopy = 11;
constexpr double kLineBytes = 128;
// Blocks that run at the same time share most of what they read again through L2.
constexpr double kMissedShareOfRereads = 0.15;

double whole_bytes(const Scope& scope, int value) {
  double bytes = scope.bytes;
  for (const auto& [mode, stride] : scope.group.values[value].legs) {
    bytes *= stride == 0 ? 1 : static_cast<double>(scope.group.extents[mode]);
  }
  return bytes;
}

double cuts_of(const Scope& scope, const Candidate& candidate) {
  return static_cast<double>(std::ranges::count_if(
      scope.cuttable, [&](int mode) { return scope.is_cut(candidate.box, mode); }));
}

void add_phase(const StepLoad& phase, double times, Workload& load) {
  load.wavefronts += times * phase.wavefronts;
  load.instructions += times * phase.instructions;
  load.math_cycles += times * phase.math_cycles;
  load.conversion_cycles += times * phase.conversion_cycles;
  load.bound_cycles += times * phase.bound_cycles();
  load.latency_cycles += times * phase.latency_cycles;
  load.phases += times;
}

// Returns the bytes that come from DRAM.
double add_input(const Scope& scope, const Candidate& candidate, int input, Workload& load) {
  const double bytes = scope.volume(candidate.box, input) * scope.bytes;
  const double whole = whole_bytes(scope, input);
  if (candidate.is_resident(scope, input)) {
    load.resident_bytes += load.blocks * bytes;
    return whole;
  }
  const Traffic traffic = traffic_of(scope, candidate.box, input);
  const auto run_bytes = static_cast<int>(scope.run(candidate.box, input)) * scope.bytes;
  const double copies = bytes / 32 / (run_bytes % 16 == 0 ? 16 : scope.bytes);
  load.wavefronts += std::max(bytes / 128, traffic.runs) + copies / 2;
  load.instructions += kInstructionsPerCopy * copies;
  load.loader_instructions += (60 + kInstructionsPerCopy * copies / candidate.team.loader_warps);
  load.loaded_bytes += traffic.sector_bytes;
  load.corner_digits += cuts_of(scope, candidate);
  load.l1_bytes += run_bytes % 16 == 0 ? 0 : kLineBytes * traffic.lines;
  const double items = load.items * load.blocks;
  load.sector_bytes += items * traffic.sector_bytes;
  load.lines += items * traffic.lines;
  const double read = bytes * static_cast<double>(candidate.boxes * candidate.chunks);
  const bool lasts = whole < scope.device.lasting_l2_bytes();
  const double missed = whole + (lasts ? 0 : kMissedShareOfRereads * std::max(read - whole, 0.0));
  load.read_runs += items * traffic.runs * std::min(missed / read, 1.0);
  return missed;
}

}  // namespace

Traffic traffic_of(const Scope& scope, const Box& box, int value) {
  const double run = scope.run(box, value);
  const auto run_bytes = static_cast<int64_t>(run) * scope.bytes;
  const double runs = scope.volume(box, value) / run;
  const int64_t excess = run_bytes % kSectorBytes == 0 ? 0 : kSectorBytes - scope.bytes;
  return {runs * static_cast<double>(run_bytes + excess), runs,
          runs * (static_cast<double>(run_bytes - kSectorBytes + excess) / kLineBytes + 1)};
}

std::optional<Workload> deal_and_count(const Scope& scope, Candidate& candidate) {
  const Group& group = scope.group;
  const DeviceModel& device = scope.device;
  const auto jobs =
      static_cast<double>(ceil_div(candidate.boxes * candidate.splits, candidate.blocks));
  const auto chunks = static_cast<double>(ceil_div(candidate.chunks, candidate.splits));
  Workload load{};
  load.items = jobs * chunks;
  load.blocks = static_cast<double>(ceil_div(candidate.blocks, device.sm_count));
  count_buffers(scope, candidate, load);
  load.holds_sums = candidate.team.holds_sums ? 1 : 0;
  double dram_bytes = 0;
  double longest_reader = 0;
  candidate.deals.clear();
  for (int step = 0; step < std::ssize(scope.steps); ++step) {
    const DealtStep dealt = best_deal(scope, candidate, step);
    if (!dealt.is_valid) {
      return std::nullopt;
    }
    candidate.deals.push_back(dealt.deal);
    add_phase(dealt.load, 1, load);
    for (const int operand : scope.steps[step].operands) {
      if (operand < group.inputs()) {
        dram_bytes += add_input(scope, candidate, operand, load);
        if (!candidate.is_resident(scope, operand)) {
          longest_reader =
              std::max(longest_reader, dealt.load.bound_cycles() + dealt.load.latency_cycles);
        }
      }
    }
  }
  const Traffic written = traffic_of(scope, candidate.box, group.result());
  const double stores = std::ceil(scope.volume(candidate.box, group.result()) / 32);
  const double words = scope.bytes / 4.0;
  add_phase({.wavefronts = stores * (words + 0.5) + std::max(stores * words, written.runs),
             .instructions = 60 * candidate.team.math_warps + kInstructionsPerCopy * stores,
             .latency_cycles = 250 + 40 * cuts_of(scope, candidate) +
                               25 * std::ceil(stores / candidate.team.math_warps)},
            1 / chunks, load);
  load.reader_share = longest_reader / (load.bound_cycles + load.latency_cycles);
  load.sector_bytes += jobs * load.blocks * written.sector_bytes;
  load.lines += jobs * load.blocks * written.lines;
  load.write_runs = jobs * load.blocks * written.runs;
  const double cycles_per_byte = device.clock_hz / device.dram_bytes_per_second;
  load.dram_cycles = (dram_bytes + whole_bytes(scope, group.result())) * cycles_per_byte;
  if (candidate.splits > 1) {
    load.finish_cycles =
        1.5 * kLaunchSeconds * device.clock_hz +
        2 * static_cast<double>(candidate.workspace_bytes(scope)) * cycles_per_byte;
  }
  return load;
}

void count_buffers(const Scope& scope, const Candidate& candidate, Workload& load) {
  load.buffers = candidate.buffers;
  const double shared = candidate.need.with(candidate.buffers) + kReservedSharedBytes;
  load.l1_room = scope.device.l1_bytes(std::min(
      static_cast<int>(shared) * candidate.team.blocks_per_sm, scope.device.shared_bytes_per_sm));
}

double predict_cycles(const Workload& load, const Costs& costs) {
  const double busy =
      smooth_maximum({costs.wavefront * load.wavefronts, costs.instruction * load.instructions,
                      costs.math * load.math_cycles + costs.conversion * load.conversion_cycles});
  const double serial =
      (load.holds_sums != 0 ? costs.held_bound : costs.bound) * load.bound_cycles +
      costs.latency * load.latency_cycles + costs.phase * load.phases;
  const double loading = costs.load_latency + costs.loaded_byte * load.loaded_bytes;
  const double item = smooth_maximum({load.blocks * busy, serial,
                                      (load.reader_share * serial + loading) / load.buffers,
                                      costs.loader_instruction * load.loader_instructions +
                                          costs.corner_digit * load.corner_digits,
                                      costs.l1_round * load.blocks * load.l1_bytes / load.l1_room});
  const double memory =
      smooth_maximum({costs.dram * load.dram_cycles + costs.read_run * load.read_runs +
                          costs.write_run * load.write_runs,
                      costs.sector_byte * load.sector_bytes + costs.line * load.lines});
  return costs.launch + costs.phase_at_start * load.phases +
         costs.sector_byte * load.resident_bytes + costs.ramp * (serial + loading) +
         smooth_maximum({load.items * item, memory}) + load.finish_cycles;
}

double predict_seconds(const Scope& scope, const Workload& load) {
  return expected_seconds(predict_cycles(load, fitted_costs(false)) / scope.device.clock_hz,
                          predict_cycles(load, fitted_costs(true)) / scope.device.clock_hz);
}

}  // namespace einloom::detail::fused
