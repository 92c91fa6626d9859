// Predicts a candidate's time from the demand that it puts on each resource of an SM.
#pragma once

#include "planner/candidate.hpp"

namespace einloom::detail {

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
  double step_lines;
  double step_gathered_lines;
  double step_split_lines;
  double step_widened_bytes;
  double step_async_accesses;
  double step_register_accesses;
  double step_register_batches;
  double tile_sums_per_thread;
  double tile_stores_per_thread;
  double tile_pairs;
  double tile_staged_bytes;
  double tile_sector_bytes;
  double tile_lines;
  double hot_lines;  // L2 requests per line of the input that is read most often
  double resident_lines;
  double read_cycles;
  double read_run_cycles;
  double write_cycles;
  double write_run_cycles;
  double partial_sum_cycles;
};

Workload workload_of(const PlanningScope& scope, const Candidate& candidate);

double predict_seconds(const PlanningScope& scope, const Candidate& candidate);

}  // namespace einloom::detail
