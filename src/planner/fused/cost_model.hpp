// Predicts a fused kernel's time. A block goes through its steps one after another, and the blocks
// of an SM overlap.
#pragma once

#include "planner/fused/candidate.hpp"

namespace einloom::detail::fused {

struct Workload {
  double items;   // of the busiest block
  double blocks;  // on an SM
  double buffers;
  double holds_sums;

  // Of one item.
  double wavefronts;
  double instructions;
  double math_cycles;
  double conversion_cycles;  // to and from FP64, which takes turns with its tensor cores
  double bound_cycles;       // the sum of each step's busiest unit
  double latency_cycles;
  double phases;
  double loader_instructions;  // of each loader warp
  double loaded_bytes;
  double corner_digits;  // that each loader warp works out
  double l1_bytes;       // of the lines that copies of less than 16 bytes wait in
  double l1_room;
  double reader_share;  // of the item's time, during which a buffer cannot be filled

  // Of an SM, in all.
  double dram_cycles;
  double sector_bytes;
  double lines;  // that are asked of L2
  double read_runs;
  double write_runs;
  double resident_bytes;
  double finish_cycles;
};

// In cycles for each.
struct Costs {
  double launch;
  double phase_at_start;
  double wavefront;
  double instruction;
  double math;
  double conversion;
  double bound;
  double held_bound;
  double latency;
  double phase;
  double loader_instruction;
  double corner_digit;
  double l1_round;
  double load_latency;
  double loaded_byte;
  double dram;
  double sector_byte;
  double line;
  double read_run;
  double write_run;
  double ramp;  // the share of an item that nothing overlaps, at the start and the end
};

const Costs& fitted_costs(bool jit);

// It also chooses the candidate's deals. Nothing if a step has none.
std::optional<Workload> deal_and_count(const Scope& scope, Candidate& candidate);

void count_buffers(const Scope& scope, const Candidate& candidate, Workload& load);

double predict_cycles(const Workload& load, const Costs& costs);

// Of a built-in kernel that a compiled one may take over from.
double predict_seconds(const Scope& scope, const Workload& load);

// The bytes of sectors that a tensor's box touches, its runs, and their cache lines.
struct Traffic {
  double sector_bytes;
  double runs;
  double lines;
};

Traffic traffic_of(const Scope& scope, const Box& box, int value);

}  // namespace einloom::detail::fused
