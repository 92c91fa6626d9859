// Predicts a small kernel's time: a chain of latencies, beside what its busiest SM must get
// through.
#pragma once

#include "planner/small/candidate.hpp"

namespace einloom::detail::small {

struct Workload {
  // One after the other, in each thread.
  double digits;   // divisions by an extent
  double batches;  // of loads, each of which is waited for
  double instructions;
  double folds;
  double waves;  // of blocks, which repeat all of those

  // On the busiest SM, by warps.
  double blocks;
  double warp_digits;
  double warp_instructions;
  double math_cycles;
  double load_lines;
  double load_sectors;
  double fetched_sectors;  // from L2
  double store_lines;
  double store_sectors;
};

// In cycles for each.
struct Costs {
  double launch;
  double digit;
  double batch;
  double instruction;
  double fold;
  double wave;
  double block;
  double warp_digit;
  double warp_instruction;
  double math;
  double load_line;
  double load_sector;
  double fetched_sector;
  double store_line;
  double store_sector;
  double serial_share;  // of the lesser of the latencies and the throughput
};

const Costs& fitted_costs();

Workload workload_of(const Scope& scope, const Candidate& candidate);
double predict_cycles(const Workload& load, const Costs& costs);

inline double predict_seconds(const Scope& scope, const Candidate& candidate) {
  return predict_cycles(workload_of(scope, candidate), fitted_costs()) / scope.device.clock_hz;
}

}  // namespace einloom::detail::small
