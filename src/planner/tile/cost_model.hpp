// Predicts a candidate's time from the demand that it puts on each resource of an SM.
#pragma once

#include "planner/tile/candidate.hpp"

namespace einloom::detail::tile {

// Counts that follow from the candidate alone. "Step" figures are per block and pipeline step, and
// "tile" figures per block and work item.
struct Workload {
  double steps;
  double items_per_sm;
  double items_per_block;
  double math_warps;
  double stages;
  double overlays;
  double warpgroup_math;
  double step_math_cycles;
  double step_fragment_bytes;
  double step_stage_bytes;
  double step_sector_bytes;
  double step_gathered_lines;
  double step_mapped_lines;
  double step_torn_lines;
  double step_widened_bytes;
  double step_async_accesses;
  double step_register_accesses;
  double step_register_batches;
  double staging_buffers;  // 0 without store warps
  double tile_sums_per_thread;
  double tile_stores_per_thread;
  double tile_pairs;
  double tile_line_stores;  // 1 if stmatrix stages the tile
  double tile_staging_passes;
  double tile_draining_passes;
  double tile_warp_stores;
  double tile_staged_bytes;
  double tile_sector_bytes;
  double tile_lines;
  double hot_requests;  // at the busiest bank of L2
  double resident_lines;
  double resident_register_batches;
  // In cycles of DRAM at its peak rate, some weighted by a count per byte
  double read_cycles;
  double read_run_cycles;
  double write_cycles;
  double write_run_cycles;
  double write_torn_sector_cycles;
  double write_torn_atom_cycles;  // an atom is the two sectors that DRAM moves at once
  double warp_torn_sector_cycles;
  double write_scatter_cycles;
  double partial_sum_cycles;
  double finish_runs;  // per SM
};

// Cycles per unit of Workload. Each set is fitted to measurements; see bench/fit.cpp.
struct Costs {
  // The tensor or FP32 units
  double math_cycle;
  double widened_byte;
  // The SM's load and store path
  double fragment_byte;
  double stage_byte;
  double gathered_line;
  double async_access;
  double staged_byte;
  double staging_pass;
  double draining_pass;
  double warp_store;
  double warp_tile;
  // L2
  double read_sector_byte;
  double read_line;
  double mapped_line;
  double torn_line;
  double sparse_line;  // a line of L1 that a copy in flight holds for only a few of its bytes
  double write_sector_byte;
  double write_line;
  double hot_request;
  // DRAM, relative to its peak rate. A sector that is written in parts is read first.
  double read;
  double read_run;
  double write;
  double write_run;
  double write_torn_sector;
  double write_torn_atom;
  double warp_torn_sector;
  double write_scatter;
  double mixed;  // turning from reads to writes, by the lesser of the two
  // The math warps of one block, in sequence
  double step;
  double warpgroup_step;
  double step_math_cycle;
  double lone_warp_math_cycle;
  double step_fragment_byte;
  double tile;
  double handed_tile;  // instead, with store warps
  double tile_store;
  double tile_sum;
  double tile_line_sum;  // instead, with stmatrix
  double tile_unpaired_sum;
  double tile_staging_pass;
  double tile_sector_byte;
  double tile_line;
  double tile_overlay;
  // The loader warps of one block, in sequence
  double load_step;
  double load_async_access;
  double load_register_access;
  double load_register_batch;
  double load_tile;
  double load_latency;
  double load_byte;
  double held_stage;
  // The store warps of one block, in sequence
  double store_tile;
  double store_store;
  double store_line;
  // Once
  double resident_line;
  double launch;
  double ramp;
  double finish_launch;
  double partial_sum_cycle;
  double finish_run;
};

// The parts of workload_of() that need no tiling. The second needs the first, and `write_cycles`.
Workload math_workload(const Scope& scope, const TileVariant& variant, Tensor row_input,
                       double depth);
void add_partial_sums(const Scope& scope, double outputs, int64_t splits, Workload& load);

Workload workload_of(const Scope& scope, const Candidate& candidate);

const Costs& fitted_costs(bool jit);

double predict_cycles(const Workload& work, const Costs& cost);

double predict_seconds(const Scope& scope, const Candidate& candidate);

}  // namespace einloom::detail::tile
