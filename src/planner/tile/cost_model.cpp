#include "planner/tile/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "planner/common/smooth_maximum.hpp"

namespace einloom::detail::tile {
namespace {

// A small input lies in few banks of L2, at about this many bytes to a bank.
constexpr double kBytesPerL2Bank = 4096;

double multiply_adds_per_cycle(const Scope& scope, Engine engine) {
  const double products =
      (is_complex(scope.problem.type(kA)) ? 2 : 1) * (is_complex(scope.problem.type(kB)) ? 2 : 1);
  switch (engine) {
    case Engine::Wgmma:
      return kWgmmaRate;
    case Engine::HalfMma:
      return scope.device.half_mma_rate();
    case Engine::Fp64Mma:
      return scope.device.fp64_rate() / products;
    default:
      return scope.device.plain_rate(is_double(scope.arithmetic.sum_type)) / products;
  }
}

// Shared-memory bytes that the math warps read per position of the depth.
double fragment_bytes(const Scope& scope, const TileVariant& variant, Tensor row_input) {
  const TileShape& shape = variant.shape;
  const double row_bytes = scope.problem.bytes_per_element(row_input);
  const double column_bytes = scope.problem.bytes_per_element(other_input(row_input));
  const double rows = shape.rows() * shape.warps_n * row_bytes;
  const double columns = shape.columns() * column_bytes;
  switch (variant.engine) {
    case Engine::Wgmma:
      return rows + columns * shape.rows() / 64;
    case Engine::Fma:
      return 4 * rows + 8 * columns * shape.warps_m;
    default:
      return rows + columns * shape.warps_m;
  }
}

}  // namespace

Workload math_workload(const Scope& scope, const TileVariant& variant, Tensor row_input,
                       double depth) {
  const TileShape& shape = variant.shape;
  Workload load{};
  load.math_warps = shape.math_warps();
  load.warpgroup_math = variant.engine == Engine::Wgmma ? 1 : 0;
  load.step_math_cycles =
      depth * shape.rows() * shape.columns() / multiply_adds_per_cycle(scope, variant.engine);
  load.step_fragment_bytes = depth * fragment_bytes(scope, variant, row_input);
  if (variant.engine == Engine::Fp64Mma && !is_double(scope.problem.type(kA))) {
    load.step_widened_bytes = load.step_fragment_bytes;
  }
  load.tile_sums_per_thread = 4.0 * shape.fragments_m * shape.fragments_n;
  return load;
}

void add_partial_sums(const Scope& scope, double outputs, int64_t splits, Workload& load) {
  const double sum_bytes = element_bytes(scope.arithmetic.sum_type);
  load.tile_stores_per_thread = load.tile_sums_per_thread / 4;
  load.tile_sector_bytes = outputs * sum_bytes;
  load.tile_lines = outputs / 8;
  load.partial_sum_cycles = load.write_cycles * static_cast<double>(splits) * sum_bytes /
                            scope.problem.bytes_per_element(kD);
}

Workload workload_of(const Scope& scope, const Candidate& candidate) {
  const Problem& problem = scope.problem;
  const TileShape& shape = candidate.variant.shape;
  const double depth = candidate.depth->positions();
  const double dram_bytes_per_cycle = scope.device.dram_bytes_per_second / scope.device.clock_hz;
  Workload load = math_workload(scope, candidate.variant, candidate.row_input, depth);
  load.steps = static_cast<double>(candidate.steps_per_split);
  load.items_per_block = static_cast<double>(ceil_div(candidate.work_items, candidate.blocks));
  load.items_per_sm =
      std::ceil(static_cast<double>(candidate.work_items *
                                    ceil_div(candidate.blocks, scope.device.sm_count)) /
                static_cast<double>(candidate.blocks));
  load.stages = candidate.shared.stages;
  load.overlays = candidate.overlays_stages ? 1 : 0;

  for (const int which : {0, 1}) {
    const InputAccess& access = candidate.inputs[which];
    const Tensor input = candidate.input(which);
    const double bytes =
        depth * candidate.side(which).positions() * problem.bytes_per_element(input);
    const double tile_lines = bytes * access.runs.units_per_byte(128);
    const double requests = bytes * access.warp_runs.units_per_byte(128);
    const double cycles = scope.bytes[input] / dram_bytes_per_cycle;
    load.read_cycles += cycles;
    load.read_run_cycles += cycles * access.runs.runs_per_byte();
    const int64_t batch = kernels::register_load_batch(shape, scope.jit);
    const auto register_batches = static_cast<double>(
        access.method == LoadMethod::Registers ? ceil_div(access.accesses_per_thread(), batch) : 0);
    if (candidate.resident == which) {
      load.resident_register_batches = load.steps * register_batches;
      load.resident_lines = load.steps * tile_lines;
      continue;
    }
    if (!access.passes_l1) {
      const double all_requests = (requests + (access.tears_sectors ? tile_lines : 0)) *
                                  load.steps * static_cast<double>(candidate.work_items);
      load.hot_requests = std::max(load.hot_requests,
                                   all_requests / std::ceil(scope.bytes[input] / kBytesPerL2Bank));
    }
    load.step_stage_bytes += bytes;
    if (access.lands_transposed()) {
      load.step_fragment_bytes += 2 * bytes;
    }
    if (access.tears_sectors) {
      load.step_torn_lines += tile_lines;
    }
    (access.method == LoadMethod::TensorMap ? load.step_mapped_lines : load.step_gathered_lines) +=
        requests;
    // L1 joins the pieces that different accesses take from one sector.
    load.step_sector_bytes +=
        32 * bytes * (access.passes_l1 ? access.runs : access.warp_runs).units_per_byte(32);
    if (access.method == LoadMethod::AsyncCopy) {
      load.step_async_accesses += access.accesses_per_thread();
    } else if (access.method == LoadMethod::Registers) {
      load.step_register_accesses += access.accesses_per_thread();
      load.step_register_batches += register_batches;
    }
  }

  const double outputs = candidate.rows->positions() * candidate.columns->positions();
  load.write_cycles = scope.bytes[kD] / dram_bytes_per_cycle;
  if (candidate.splits > 1) {
    add_partial_sums(scope, outputs, candidate.splits, load);
    // The partial sums are packed with the rows fastest, and D is written in that order.
    const int64_t run =
        contiguous_run(kD, {{candidate.rows->inner.modes, kernels::kWarpSize}, {}}, {});
    load.finish_runs = static_cast<double>(problem.output_count()) /
                       static_cast<double>(run * scope.device.sm_count);
  } else {
    const OutputAccess& access = candidate.output;
    load.tile_stores_per_thread = access.shares.rounds;
    const std::array<int, 4>& lanes = access.shares.lanes;
    load.tile_warp_stores = static_cast<double>(
        access.shares.rounds *
        ceil_div(int64_t{lanes[0]} * lanes[1] * lanes[2] * lanes[3], kernels::kWarpSize));
    load.tile_draining_passes = load.tile_warp_stores * access.draining_passes;
    load.staging_buffers = shape.store_warps != 0 ? candidate.staging_buffers : 0;
    load.tile_line_stores = access.pairing >= kernels::Pairing::ColumnLines ? 1 : 0;
    load.tile_pairs = access.pairing != kernels::Pairing::None ? 1 : 0;
    load.tile_staged_bytes = outputs * problem.bytes_per_element(kD);
    load.tile_staging_passes =
        outputs / kernels::kWarpSize / (1 + load.tile_pairs) * access.staging_passes;
    load.tile_sector_bytes = 32 * load.tile_staged_bytes * access.warp_runs.units_per_byte(32);
    load.tile_lines = load.tile_staged_bytes * access.warp_runs.units_per_byte(128);
    load.write_run_cycles = load.write_cycles * access.runs.runs_per_byte();
    load.write_scatter_cycles =
        load.write_cycles *
        scatter(kD, problem.bytes_per_element(kD), parts_of(*candidate.rows, *candidate.columns));
    load.write_torn_sector_cycles = load.write_cycles * access.runs.tears_per_byte(32);
    load.write_torn_atom_cycles = load.write_cycles * access.runs.tears_per_byte(64);
    load.warp_torn_sector_cycles = load.write_cycles * access.warp_runs.tears_per_byte(32);
  }
  return load;
}

double predict_cycles(const Workload& work, const Costs& cost) {
  const double unpaired_sums = work.tile_sums_per_thread * (1 - work.tile_pairs);
  const double step_math =
      cost.math_cycle * work.step_math_cycles + cost.widened_byte * work.step_widened_bytes;

  // Per work item, what the blocks of an SM compete for.
  const double math = work.steps * step_math;
  const double load_store =
      work.steps *
          (cost.fragment_byte * work.step_fragment_bytes + cost.stage_byte * work.step_stage_bytes +
           cost.gathered_line * work.step_gathered_lines +
           cost.async_access * work.step_async_accesses) +
      cost.staged_byte * work.tile_staged_bytes + cost.staging_pass * work.tile_staging_passes +
      cost.draining_pass * work.tile_draining_passes + cost.warp_store * work.tile_warp_stores +
      work.math_warps * cost.warp_tile;
  const double sparse_lines = std::max(0.0, work.step_gathered_lines - work.step_stage_bytes / 48);
  const double l2 =
      work.steps *
          (cost.sparse_line * sparse_lines + cost.read_sector_byte * work.step_sector_bytes +
           cost.read_line * work.step_gathered_lines + cost.mapped_line * work.step_mapped_lines +
           cost.torn_line * work.step_torn_lines) +
      cost.write_sector_byte * work.tile_sector_bytes + cost.write_line * work.tile_lines;

  // Per work item, what one block does in sequence.
  const double math_step =
      step_math * (cost.step_math_cycle + (work.math_warps < 8 ? cost.lone_warp_math_cycle : 0)) +
      (work.warpgroup_math != 0 ? cost.warpgroup_step
                                : cost.step + cost.step_fragment_byte * work.step_fragment_bytes);
  const double load_step = cost.load_step + cost.load_async_access * work.step_async_accesses +
                           cost.load_register_access * work.step_register_accesses +
                           cost.load_register_batch * work.step_register_batches;
  double write_tile = (work.tile_line_stores != 0 ? cost.tile_line_sum : cost.tile_sum) *
                          work.tile_sums_per_thread +
                      cost.tile_unpaired_sum * unpaired_sums +
                      cost.tile_staging_pass * work.tile_staging_passes;
  double store_warps = 0;
  if (work.staging_buffers == 0) {
    write_tile += cost.tile + cost.tile_store * work.tile_stores_per_thread +
                  cost.tile_sector_byte * work.tile_sector_bytes + cost.tile_line * work.tile_lines;
  } else {
    write_tile += cost.handed_tile;
    store_warps = cost.store_tile + cost.store_store * work.tile_stores_per_thread +
                  cost.store_line * work.tile_lines + (work.staging_buffers == 1 ? write_tile : 0);
  }
  // A stage is loaded, awaited and multiplied before it can be used again. While wgmma holds two,
  // the others must cover the loads.
  const double arrival = load_step + cost.load_latency + cost.load_byte * work.step_stage_bytes;
  const double stage_turn =
      (arrival + math_step) / std::max(work.stages - work.warpgroup_math * cost.held_stage, 0.5);
  // The loaders run ahead during a tile's write only as far as the stages let them.
  const double unhidden = work.overlays != 0 ? 1 : std::max(0.0, 1 - work.stages / work.steps);
  const double math_warps = work.steps * math_step + write_tile + cost.tile_overlay * work.overlays;
  const double loaders =
      work.steps * std::max(load_step, stage_turn) + cost.load_tile + unhidden * write_tile;

  const double dram = cost.read * work.read_cycles + cost.read_run * work.read_run_cycles +
                      cost.write * work.write_cycles + cost.write_run * work.write_run_cycles +
                      cost.write_torn_sector * work.write_torn_sector_cycles +
                      cost.write_torn_atom * work.write_torn_atom_cycles +
                      cost.warp_torn_sector * work.warp_torn_sector_cycles +
                      cost.write_scatter * work.write_scatter_cycles +
                      cost.mixed * std::min(work.read_cycles, work.write_cycles);
  const double finish = work.partial_sum_cycles > 0
                            ? cost.finish_launch +
                                  cost.partial_sum_cycle * work.partial_sum_cycles +
                                  cost.finish_run * work.finish_runs
                            : 0;
  // Nothing overlaps the first load and the last write.
  const double ends = cost.launch + cost.ramp * (arrival + math_step + write_tile + store_warps) +
                      cost.resident_line * work.resident_lines +
                      cost.load_register_batch * work.resident_register_batches;
  return smooth_maximum({work.items_per_sm * math, work.items_per_sm * load_store,
                         work.items_per_sm * l2, work.items_per_block * math_warps,
                         work.items_per_block * loaders, work.items_per_block * store_warps, dram,
                         cost.hot_request * work.hot_requests}) +
         ends + finish;
}

double predict_seconds(const Scope& scope, const Candidate& candidate) {
  return predict_cycles(workload_of(scope, candidate), fitted_costs(scope.jit)) /
         scope.device.clock_hz;
}

}  // namespace einloom::detail::tile
