#include "planner/small/cost_model.hpp"

#include <cmath>

namespace einloom::detail::small {
namespace {

constexpr float kLineBytes = 128;

// How many coordinates of each mode some threads reach.
using Reach = std::array<float, kernels::kMostSmallModes>;

Reach reach_of(const Scope& scope, const Candidate& candidate, float slots, float terms) {
  Reach reach;
  const auto take = [&](int mode, int extent, float& left) {
    reach[mode] = std::min(static_cast<float>(extent), left);
    left = left > 1 ? left / reach[mode] : 1;
  };
  for (const int mode : scope.of_threads[candidate.leader]) {
    take(mode, scope.starts_along(mode, candidate.shape), slots);
  }
  for (int mode = scope.output_modes; mode < std::ssize(scope.modes); ++mode) {
    take(mode, static_cast<int>(scope.modes[mode].extent), terms);
  }
  return reach;
}

struct Touched {
  double lines;
  double sectors;
};

Touched touched(const Scope& scope, Tensor tensor, const Reach& reach) {
  const auto element = static_cast<float>(scope.problem.bytes_per_element(tensor));
  // Runs count as one while the gap between them is less than the unit.
  std::array<float, 2> runs = {1, 1};
  std::array<float, 2> lengths = {element, element};
  constexpr std::array<float, 2> kUnits = {kLineBytes, kSectorBytes};
  for (const int mode : scope.in_memory[tensor]) {
    if (reach[mode] <= 1) {
      continue;
    }
    const float stride = element * static_cast<float>(std::abs(scope.modes[mode].stride[tensor]));
    for (const int i : {0, 1}) {
      if (stride < lengths[i] + kUnits[i] - element / 2) {
        lengths[i] += (reach[mode] - 1) * stride;
      } else {
        runs[i] *= reach[mode];
      }
    }
  }
  const auto units = [&](int i) { return runs[i] * (1 + (lengths[i] - element) / kUnits[i]); };
  return {units(0), units(1)};
}

}  // namespace

Workload workload_of(const Scope& scope, const Candidate& candidate) {
  const Problem& problem = scope.problem;
  const SmallVariant variant = scope.variant(candidate.shape).of_kernel;
  const auto [rows, columns] = candidate.shape;
  const int slots = scope.slots(candidate.shape);
  const int block_slots = std::min(candidate.block_slots(), slots);
  const auto batch = static_cast<int>(kernels::small_batch(variant));
  const int steps = (scope.terms + candidate.parts() - 1) >> candidate.part_bits;
  const int products = rows * columns * (is_complex(scope.sum) ? 4 : 1);
  const bool is_fp64 = is_double(problem.compute_type());

  Workload load{};
  load.blocks = std::ceil(static_cast<double>(slots) / block_slots / scope.device.sm_count);
  load.waves = std::ceil(load.blocks * candidate.threads / kernels::kMostSmallThreads /
                         kernels::small_blocks_per_sm(variant));
  load.digits = scope.output_modes;
  if (scope.summed_modes() > 1) {
    load.digits +=
        std::ceil(static_cast<double>(scope.terms) / candidate.threads) * scope.summed_modes();
  }
  load.batches = std::ceil(static_cast<double>(steps) / batch);
  load.instructions = scope.copies()
                          ? 0
                          : load.batches * batch * (8 + 4 * (rows + columns) + products) +
                                rows * columns * (8 + 3 * candidate.part_bits);
  load.folds = candidate.part_bits;

  const int lane_parts = std::clamp(32 >> candidate.part_shift, 1, candidate.parts());
  const int lane_slots = std::min(32 / lane_parts, slots);
  const double storing_warps =
      load.blocks * std::ceil(static_cast<double>(block_slots) / lane_slots);
  const double warps = storing_warps * candidate.parts() / lane_parts;
  load.warp_digits = warps * load.digits;
  load.warp_instructions = warps * load.instructions;
  load.math_cycles =
      warps * load.batches * batch * products * 32 / scope.device.plain_rate(is_fp64);

  const Reach of_warp =
      reach_of(scope, candidate, static_cast<float>(lane_slots), static_cast<float>(lane_parts));
  const Reach of_block =
      reach_of(scope, candidate, static_cast<float>(block_slots), static_cast<float>(scope.terms));
  for (const Tensor input : {kA, kB}) {
    if (problem.tensors[input].present) {
      const int count = input == scope.row_input ? rows : columns;
      const Touched by_warp = touched(scope, input, of_warp);
      load.load_lines += warps * steps * count * by_warp.lines;
      load.load_sectors += warps * steps * count * by_warp.sectors;
      load.fetched_sectors += load.blocks * count * touched(scope, input, of_block).sectors;
    }
  }
  const Touched stored = touched(scope, kD, of_warp);
  load.store_lines = storing_warps * rows * columns * stored.lines;
  load.store_sectors = storing_warps * rows * columns * stored.sectors;
  return load;
}

double predict_cycles(const Workload& load, const Costs& costs) {
  const double latency = (1 + costs.wave * (load.waves - 1)) *
                         (costs.digit * load.digits + costs.batch * load.batches +
                          costs.instruction * load.instructions + costs.fold * load.folds);
  const double issue = costs.block * load.blocks + costs.warp_digit * load.warp_digits +
                       costs.warp_instruction * load.warp_instructions +
                       costs.math * load.math_cycles;
  const double memory = costs.load_line * load.load_lines + costs.load_sector * load.load_sectors +
                        costs.fetched_sector * load.fetched_sectors +
                        costs.store_line * load.store_lines +
                        costs.store_sector * load.store_sectors;
  const double throughput = std::sqrt(issue * issue + memory * memory);
  return costs.launch + std::max(latency, throughput) +
         costs.serial_share * std::min(latency, throughput);
}

}  // namespace einloom::detail::small
