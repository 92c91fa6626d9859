// Predicts the time of a map or stream kernel, in the manner of the tile family's model.
#pragma once

#include "planner/box/candidate.hpp"

namespace einloom::detail::box {

// "Step" figures are per block and box of the summed modes, and "block" figures per block.
// Instructions and wavefronts are counted per warp.
struct Workload {
  double blocks_per_sm;  // over the whole run
  double resident_blocks;
  double warps;
  double steps;
  // In cycles of DRAM at its peak rate. A wave is what the blocks in flight cover together.
  double read_cycles;
  double write_cycles;
  double wave_read_breaks;
  double wave_write_breaks;
  double wave_read_excess;
  double wave_write_excess;
  double box_read_breaks;
  double box_write_breaks;
  double box_read_excess;
  double box_write_excess;
  double box_read_lines;
  double box_write_halves;
  double box_write_lines;
  double mixed_cycles;  // the lesser of reads and writes: DRAM loses time in turning around
  double step_copies;
  double step_register_copies;
  double step_scattered_copies;
  double step_covering_copies;
  double step_l1_fills;  // copies in flight wait in L1, which has what shared memory leaves
  double step_pages;
  double step_lines;
  double step_sectors;
  double step_reads;
  double step_wavefronts;
  double step_math;
  double step_math_cycles;
  double step_passes;
  double step_digits;
  double block_digits;
  double block_pages;
  double block_stores;
  double block_torn_stores;  // that may end within a sector
  double block_lines;
  double block_sectors;
  double block_wavefronts;
  double block_folds;
  double partial_sum_cycles;
};

// Cycles per unit of Workload. Each set is fitted to measurements; see bench/fit.cpp.
struct Costs {
  // DRAM
  double read;
  double write;
  double wave_read_break;
  double wave_write_break;
  double wave_read_excess;
  double wave_write_excess;
  double box_read_break;
  double box_write_break;
  double box_read_excess;
  double box_write_excess;
  double box_read_line;
  double box_write_half;
  double box_write_line;
  double mixed;
  // L2
  double read_sector;
  double read_line;
  double write_sector;
  double write_line;
  double write_request;
  double torn_write;
  // Address translation, and the time for which a line in flight occupies L1
  double read_page;
  double write_page;
  double l1_fill;
  // The SM's load and store path
  double scattered_copy;
  double copy;
  double register_copy;
  double copy_line;
  double wavefront;
  double store_line;
  // Instruction issue
  double warp;
  double warp_step;
  double digit;
  double pass;
  double copy_issue;
  double covering_issue;
  double read_issue;
  double math_issue;
  double store_issue;
  double math_cycle;
  // One block, in sequence
  double block_latency;
  double step_latency;
  double register_latency;
  double scatter_latency;
  double fold_latency;
  double own_issue;
  double own_load_store;
  // Once
  double tail;
  double launch;
  double second_launch;
  double partial_sum_cycle;
};

Workload workload_of(const Scope& scope, const Candidate& candidate);

const Costs& fitted_map_costs(bool jit);
const Costs& fitted_stream_costs(bool jit);

double predict_cycles(const Workload& work, const Costs& cost);

double predict_seconds(const Scope& scope, const Candidate& candidate);

}  // namespace einloom::detail::box
