#include "planner/tile/sketch.hpp"

#include <algorithm>
#include <cmath>

#include "planner/tile/cost_model.hpp"

namespace einloom::detail::tile {

Sketch::Sketch(const Scope& scope) : scope_(scope), extents_(), vectors_() {
  const Problem& problem = scope.problem;
  const std::array lists = {&problem.m, &problem.n, &problem.k, &problem.batch};
  for (const Side side : {kM, kN, kK, kBatch}) {
    extents_[side] = total_extent(*lists[side]);
  }
  for (const Tensor tensor : {kA, kB, kD}) {
    for (int64_t run = 1, before = 0; run != before && stretches_[tensor].size() < 8;) {
      before = run;
      for (const Side side : {kM, kN, kK}) {
        for (const Mode& mode : *lists[side]) {
          if (std::abs(mode.stride[tensor]) == run) {
            stretches_[tensor].push_back({side, mode.extent});
            run *= mode.extent;
          }
        }
      }
    }
    const int64_t leading = stretches_[tensor].empty() ? 1 : stretches_[tensor][0].extent;
    vectors_[tensor] = static_cast<int>(
        std::min<int64_t>(scope.alignments[tensor].max_vector, leading & -leading));
  }
}

int64_t Sketch::run_bytes(Tensor tensor, std::array<int64_t, 4> room) const {
  int64_t bytes = scope_.problem.bytes_per_element(tensor);
  for (const auto& [side, extent] : stretches_[tensor]) {
    if (room[side] < extent) {
      return bytes * room[side];
    }
    bytes *= extent;
    room[side] /= extent;
  }
  return bytes;
}

double Sketch::seconds(const TileVariant& variant, Tensor row_input, int64_t length,
                       int64_t splits) const {
  const Problem& problem = scope_.problem;
  const DeviceModel& device = scope_.device;
  const TileShape& shape = variant.shape;
  const std::array inputs = {row_input, other_input(row_input)};
  std::array<int64_t, 2> capacity{};  // by input
  capacity[inputs[0]] = shape.rows();
  capacity[inputs[1]] = shape.columns();
  const int64_t depth = std::min<int64_t>(128 / problem.bytes_per_element(row_input),
                                          round_up(length, is_16_bit(problem.type(kA)) ? 16 : 4));
  const std::array<int64_t, 4> box = {std::min(capacity[kA], extents_[kM]),
                                      std::min(capacity[kB], extents_[kN]), depth, 1};
  const std::array tiles = {ceil_div(extents_[kM], box[kM]), ceil_div(extents_[kN], box[kN])};
  const auto items = static_cast<double>(tiles[0] * tiles[1] * extents_[kBatch] * splits);
  const double dram_bytes_per_cycle = device.dram_bytes_per_second / device.clock_hz;

  Workload load = math_workload(scope_, variant, row_input, static_cast<double>(depth));
  load.steps = static_cast<double>(ceil_div(length, depth * splits));
  load.items_per_sm = std::ceil(items / device.sm_count);
  load.items_per_block = std::ceil(load.items_per_sm / shape.blocks_per_sm);
  const double room = static_cast<double>(device.shared_bytes_per_sm) / shape.blocks_per_sm - 8192;
  double stage = 0;
  double resident = 0;
  for (const Tensor input : inputs) {
    const auto element = static_cast<double>(problem.bytes_per_element(input));
    const auto run = static_cast<double>(run_bytes(input, box));
    const double bytes = static_cast<double>(box[input] * depth) * element;
    const double padded = 1.15 * static_cast<double>(capacity[input] * depth) * element;
    load.read_cycles += scope_.bytes[input] / dram_bytes_per_cycle;
    load.read_run_cycles += scope_.bytes[input] / dram_bytes_per_cycle / run;
    if (resident == 0 && splits == 1 && extents_[kBatch] == 1 && load.items_per_block > 1 &&
        tiles[input] <= std::min<int64_t>(tiles[1 - input], 32) && load.steps * padded < room / 3) {
      resident = load.steps * padded;
      continue;
    }
    stage += padded;
    load.step_stage_bytes += bytes;
    load.step_sector_bytes += bytes * std::max(1.0, 32 / run);
    load.step_gathered_lines += bytes / std::min(run, 128.0);
    load.step_async_accesses +=
        std::ceil(bytes / element / vectors_[input] / kernels::kLoaderThreads);
  }

  const auto outputs = static_cast<double>(box[kM] * box[kN]);
  const auto run = static_cast<double>(run_bytes(kD, box));
  const double staged = outputs * problem.bytes_per_element(kD);
  load.write_cycles = scope_.bytes[kD] / dram_bytes_per_cycle;
  if (splits > 1) {
    add_partial_sums(scope_, outputs, splits, load);
  } else {
    const auto& leading = stretches_[kD];
    load.tile_pairs = !leading.empty() && static_cast<int>(leading[0].side) == inputs[1] ? 1 : 0;
    load.tile_stores_per_thread =
        std::ceil(outputs / vectors_[kD] /
                  (shape.store_warps != 0 ? shape.store_threads() : shape.math_threads()));
    load.staging_buffers = shape.store_warps != 0 ? 1 : 0;
    load.tile_staged_bytes = staged;
    load.tile_staging_passes = load.tile_draining_passes = staged / 128;
    load.tile_warp_stores = outputs / vectors_[kD] / kernels::kWarpSize;
    load.tile_sector_bytes = staged * std::max(1.0, 32 / run);
    load.tile_lines = staged / std::min(run, 128.0);
    load.write_run_cycles = load.write_cycles / run;
  }
  const double beside_staging = (room - resident - load.tile_staged_bytes) / stage;
  load.overlays = shape.store_warps == 0 && beside_staging < (load.steps > 16 ? 3 : 2) ? 1 : 0;
  load.stages = std::clamp(
      std::floor(load.overlays != 0 ? (room - resident) / stage : beside_staging), 1.0, 8.0);
  return predict_cycles(load, fitted_costs(scope_.jit)) / device.clock_hz;
}

}  // namespace einloom::detail::tile
