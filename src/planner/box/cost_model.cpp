#include "planner/box/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "planner/common/smooth_maximum.hpp"

namespace einloom::detail::box {
namespace {

double warps_of(const Lines& lines) {
  return static_cast<double>(ceil_div(product_of(lines, &Line::lanes), kernels::kWarpSize));
}

double accesses_of(const Lines& lines) {
  return warps_of(lines) * product_of(lines, &Line::rounds);
}

// Whether the lanes along D's first line end within a sector that the next round completes.
bool tears_sectors(const Lines& lines) {
  return !lines.empty() && lines[0].rounds > 1 &&
         lines[0].lanes * lines[0].step.global[0] % kSectorBytes != 0;
}

// The box that the blocks in flight cover together.
Box wave_of(const Scope& scope, const Candidate& candidate) {
  Box wave = candidate.shape.box;
  const auto extend = [&](const ModeList& modes, int64_t boxes) {
    for (const int mode : modes) {
      const int64_t along = scope.boxes_along(wave, mode);
      wave[mode] = boxes >= along ? scope.modes[mode].extent : wave[mode] * boxes;
      boxes = std::max<int64_t>(boxes / along, 1);
    }
  };
  extend(candidate.tile_modes, int64_t{scope.device.sm_count} * candidate.resident_blocks(scope));
  extend(candidate.step_modes, std::min<int64_t>(candidate.steps_per_split, 4));
  return wave;
}

// How often DRAM delivers the input. L2 serves the repeats within a wave, and all of a small
// input's.
double dram_passes(const Scope& scope, const Box& wave, Tensor input) {
  double passes = 1;
  for (int mode = 0;
       mode < std::ssize(wave) && scope.bytes[input] > scope.device.lasting_l2_bytes(); ++mode) {
    passes *= scope.modes[mode].stride[input] == 0
                  ? static_cast<double>(scope.boxes_along(wave, mode))
                  : 1;
  }
  return passes;
}

void count_inputs(const Scope& scope, const Candidate& candidate, const Box& wave, Workload& load) {
  const double l1_bytes =
      scope.device.l1_bytes(candidate.resident_blocks(scope) *
                            (candidate.usual_shared_bytes(scope) + kReservedSharedBytes));
  for (const Tensor input : scope.usual_inputs) {
    const Runs own = scope.runs(candidate.shape.box, input);
    const Runs together = scope.runs(wave, input);
    const double cycles =
        scope.bytes[input] * dram_passes(scope, wave, input) / scope.dram_bytes_per_cycle();
    load.read_cycles += cycles;
    load.wave_read_breaks += cycles / together.bytes;
    load.wave_read_excess += cycles * (together.spread(64) - 1);
    load.box_read_breaks += cycles / own.bytes;
    load.box_read_excess += cycles * (own.spread(64) - 1);
    load.box_read_lines += cycles * (own.spread(128) - 1);

    const double bytes = own.elements * scope.element_bytes(input);
    const int width = candidate.buffers[input].vector * scope.element_bytes(input);
    const kernels::CopyMethod method = candidate.buffers[input].method;
    const double copies = accesses_of(candidate.walks[input]);
    if (method == kernels::CopyMethod::Scatter) {
      load.step_scattered_copies += copies;
      load.step_wavefronts += copies * candidate.buffers[input].vector;
    } else {
      (width == 2 ? load.step_register_copies : load.step_copies) += copies;
    }
    load.step_covering_copies += method == kernels::CopyMethod::Covering ? copies : 0;
    load.step_pages += scope.pages(candidate.shape.box, input);
    load.step_lines += bytes * own.spread(128) / 128;
    load.step_wavefronts += bytes / 128;
    if (scope.bytes[input] > kL1InputBytes) {
      load.step_sectors += bytes * own.spread(32) / 32;
      load.step_l1_fills +=
          candidate.buffers[input].passes_l1() ? bytes * own.spread(128) / l1_bytes : 0;
    }
  }
}

void count_output(const Scope& scope, const Candidate& candidate, const Box& wave, Workload& load) {
  const Runs own = scope.runs(candidate.shape.box, kD);
  const Runs together = scope.runs(wave, kD);
  const double bytes = own.elements * scope.element_bytes(kD);
  load.write_cycles = scope.bytes[kD] / scope.dram_bytes_per_cycle();
  load.wave_write_breaks = load.write_cycles / together.bytes;
  load.wave_write_excess = load.write_cycles * (together.spread(64) - 1);
  load.box_write_breaks = load.write_cycles / own.bytes;
  load.box_write_excess = load.write_cycles * (own.spread(32) - 1);
  load.box_write_halves = load.write_cycles * (own.spread(64) - 1);
  load.box_write_lines = load.write_cycles * (own.spread(128) - 1);
  load.mixed_cycles = std::min(load.read_cycles, load.write_cycles);
  load.block_pages = scope.pages(candidate.shape.box, kD);
  load.block_stores = accesses_of(candidate.walks[kD]);
  if (own.spread(32) > 1 || tears_sectors(candidate.walks[kD])) {
    load.block_torn_stores = load.block_stores;
  }
  load.block_lines = bytes * own.spread(128) / 128;
  load.block_sectors = bytes * own.spread(32) / 32;
  if (candidate.splits() > 1) {
    load.partial_sum_cycles = load.write_cycles * static_cast<double>(candidate.splits()) *
                              scope.sum_bytes / scope.element_bytes(kD);
  }
}

void count_products(const Scope& scope, const Candidate& candidate, Workload& load) {
  const Shape& shape = candidate.shape;
  const Lines& lines = candidate.walks[kernels::kProducts];
  const double rounds = accesses_of(lines);
  double passes = 1;
  for (const Line& line : lines) {
    passes *= scope.is_summed(line.mode) ? 1 : line.rounds;
  }
  for (const Tensor input : scope.usual_inputs) {
    const double reads = rounds * (input == kA ? shape.rows : shape.columns);
    load.step_reads += reads;
    load.step_wavefronts += reads * candidate.buffers[input].wavefronts;
  }
  const DataType type = scope.problem.compute_type();
  load.step_math = rounds * shape.rows * shape.columns * (is_complex(type) ? 4 : 1);
  load.step_math_cycles =
      load.step_math * kernels::kWarpSize / scope.device.plain_rate(is_double(type));
  load.step_passes = passes * warps_of(lines);
  const double spills =
      load.step_passes * shape.rows * shape.columns * candidate.buffers[kD].wavefronts;
  (passes > 1 ? load.step_wavefronts : load.block_wavefronts) +=
      passes > 1 && load.steps > 1 ? 2 * spills : spills;
  load.block_wavefronts += candidate.buffers[kD].bytes / 128.0;
  for (int planes = candidate.planes; planes > 1; planes = static_cast<int>(ceil_div(planes, 8))) {
    ++load.block_folds;
  }
}

}  // namespace

Workload workload_of(const Scope& scope, const Candidate& candidate) {
  Workload load{};
  load.blocks_per_sm =
      static_cast<double>(ceil_div(candidate.tiles * candidate.splits(), scope.device.sm_count));
  load.resident_blocks = candidate.resident_blocks(scope);
  load.warps = static_cast<double>(candidate.shape.threads) / kernels::kWarpSize;
  load.steps = static_cast<double>(candidate.steps_per_split);
  const Box wave = wave_of(scope, candidate);
  count_inputs(scope, candidate, wave, load);
  count_output(scope, candidate, wave, load);
  if (scope.is_map()) {
    for (const Tensor input : scope.usual_inputs) {
      const double reads = load.block_stores * candidate.shape.store_vector;
      load.step_reads += reads;
      load.step_wavefronts += reads * candidate.buffers[input].wavefronts;
    }
  } else {
    count_products(scope, candidate, load);
  }
  // A persistent block finds its lanes once, and its corners with one thread each.
  const double searching_warps = candidate.persistent ? 0 : load.warps;
  load.step_digits = static_cast<double>(candidate.step_modes.size()) * searching_warps;
  load.block_digits = static_cast<double>(candidate.tile_modes.size()) * searching_warps;
  for (const Lines& lines : candidate.walks) {
    int inner_rounds = 1;
    double round_digits = -1;
    for (const Line& line : lines) {
      load.block_digits += line.lanes > 1 ? searching_warps : 0;
      inner_rounds = std::max(inner_rounds, line.rounds);
      round_digits += line.rounds > 1 ? 1 : 0;
    }
    // A JIT kernel has the rounds' offsets as constants.
    if (!scope.jit && round_digits > 0) {
      (&lines == &candidate.walks[kD] ? load.block_digits : load.step_digits) +=
          round_digits * accesses_of(lines) / inner_rounds;
    }
  }
  return load;
}

double predict_cycles(const Workload& work, const Costs& cost) {
  const double dram =
      cost.read * work.read_cycles + cost.write * work.write_cycles +
      cost.wave_read_break * work.wave_read_breaks +
      cost.wave_write_break * work.wave_write_breaks +
      cost.wave_read_excess * work.wave_read_excess +
      cost.wave_write_excess * work.wave_write_excess + cost.box_read_break * work.box_read_breaks +
      cost.box_write_break * work.box_write_breaks + cost.box_read_excess * work.box_read_excess +
      cost.box_write_excess * work.box_write_excess + cost.box_read_line * work.box_read_lines +
      cost.box_write_half * work.box_write_halves + cost.box_write_line * work.box_write_lines +
      cost.mixed * work.mixed_cycles;

  // Per block, what the blocks of an SM compete for.
  const double l2 =
      work.steps * (cost.read_sector * work.step_sectors + cost.read_line * work.step_lines) +
      cost.write_sector * work.block_sectors + cost.write_line * work.block_lines +
      cost.write_request * work.block_stores + cost.torn_write * work.block_torn_stores;
  const double load_store =
      work.steps *
          (cost.copy * work.step_copies + cost.scattered_copy * work.step_scattered_copies +
           cost.register_copy * work.step_register_copies + cost.copy_line * work.step_lines +
           cost.wavefront * work.step_wavefronts) +
      cost.wavefront * work.block_wavefronts + cost.store_line * work.block_lines;
  const double issue =
      work.steps * (cost.warp_step * work.warps + cost.digit * work.step_digits +
                    cost.pass * work.step_passes +
                    cost.copy_issue * (work.step_copies + 2 * work.step_register_copies +
                                       4 * work.step_scattered_copies) +
                    cost.covering_issue * work.step_covering_copies +
                    cost.read_issue * work.step_reads + cost.math_issue * work.step_math) +
      cost.warp * work.warps + cost.digit * work.block_digits +
      cost.store_issue * work.block_stores;
  const double pages =
      work.steps * cost.read_page * work.step_pages + cost.write_page * work.block_pages;
  const double l1 = work.steps * cost.l1_fill * work.step_l1_fills;
  const double math = work.steps * cost.math_cycle * work.step_math_cycles;

  const double life =
      cost.block_latency + cost.fold_latency * work.block_folds +
      work.steps * (cost.step_latency + (cost.register_latency * work.step_register_copies +
                                         cost.scatter_latency * work.step_scattered_copies) /
                                            work.warps) +
      cost.own_issue * issue / work.warps + cost.own_load_store * load_store;
  const double waves = std::ceil(work.blocks_per_sm / work.resident_blocks);
  const double busy =
      smooth_maximum({dram, work.blocks_per_sm * l2, work.blocks_per_sm * load_store,
                      work.blocks_per_sm * issue, work.blocks_per_sm * math,
                      work.blocks_per_sm * pages, work.blocks_per_sm * l1, waves * life});
  const double second = work.partial_sum_cycles > 0
                            ? cost.second_launch + cost.partial_sum_cycle * work.partial_sum_cycles
                            : 0;
  return busy * (1 + cost.tail / waves) + cost.launch + second;
}

double predict_seconds(const Scope& scope, const Candidate& candidate) {
  return predict_cycles(workload_of(scope, candidate),
                        (scope.is_map() ? fitted_map_costs : fitted_stream_costs)(scope.jit)) /
         scope.device.clock_hz;
}

}  // namespace einloom::detail::box
