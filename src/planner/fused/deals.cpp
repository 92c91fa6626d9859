#include "planner/fused/deals.hpp"

#include <bit>
#include <cmath>

#include "planner/common/smooth_maximum.hpp"

namespace einloom::detail::fused {
namespace {

constexpr double kCyclesPerInstruction = 0.33;
constexpr double kCyclesPerConversion = 2;
// Of the busiest unit's time, what a block's latencies do not hide.
constexpr double kSerialShare = 0.5;

struct SpreadChoice {
  Spread spread = {};
  double share = 0;  // of the positions that threads start at; 0 if the modes are too short
};

// Later modes win ties, so that neighbouring threads can follow the earlier ones.
SpreadChoice best_spread(const Box& box, const ModeList& modes, int count, bool must_divide) {
  SpreadChoice best{.share = count == 1 ? 1.0 : 0.0};
  const auto offer = [&](Spread spread, double share) {
    best = best.share == 0 || share <= best.share ? SpreadChoice{spread, share} : best;
  };
  int earlier_even = -1;
  for (const std::uint8_t mode : modes) {
    const int extent = box[mode];
    if (count == 4 && extent % 2 == 0 && earlier_even >= 0 && best.share != 0.25) {
      offer({{static_cast<std::uint8_t>(earlier_even), mode}, {2, 2}}, 0.25);
    }
    if (count > 1 && extent >= count && (!must_divide || extent % count == 0)) {
      offer({{mode, 0}, {static_cast<std::uint8_t>(count), 1}},
            static_cast<double>(starts_along(extent, count)) / extent);
    }
    earlier_even = extent % 2 == 0 ? mode : earlier_even;
  }
  return best;
}

class Dealer {
 public:
  Dealer(const Scope& scope, const Candidate& candidate, int step)
      : scope_(scope),
        box_(candidate.box),
        team_(candidate.team),
        modes_(scope.steps[step]),
        is_last_(step + 1 == std::ssize(scope.steps)),
        adds_(is_last_ && candidate.adds_in_shared_memory()),
        words_(scope.bytes / 4.0),
        products_(is_complex(scope.group.type) ? 4 : 1),
        free_{volume_of(box_, modes_.free[0]), volume_of(box_, modes_.free[1])},
        batch_(volume_of(box_, modes_.batch)),
        terms_(volume_of(box_, modes_.summed)) {}

  DealtStep run() {
    for (const int row_operand : {0, 1}) {
      if (is_last_ && team_.holds_sums) {
        try_mma({FusedEngine::MmaHeld, row_operand});
        continue;
      }
      for (unsigned i = 0; i < static_cast<unsigned>(FusedEngine::Count); ++i) {
        const Deal deal{static_cast<FusedEngine>(i), row_operand};
        if (has_engine(element_type(scope_.group.type), deal.engine)) {
          shape_of(deal.engine).is_mma ? try_mma(deal) : try_fma(deal);
        }
      }
    }
    return best_;
  }

 private:
  void offer(const Deal& deal, double tasks, const StepLoad& of_task) {
    const StepLoad load{tasks * of_task.wavefronts, tasks * of_task.instructions,
                        tasks * of_task.math_cycles, tasks * of_task.conversion_cycles,
                        std::ceil(tasks / team_.math_warps) * of_task.latency_cycles};
    StepLoad of_units = load;
    of_units.math_cycles += std::exchange(of_units.conversion_cycles, 0);
    const double bound = of_units.bound_cycles();
    const double cycles =
        smooth_maximum({team_.blocks_per_sm * bound, kSerialShare * bound + load.latency_cycles});
    if (!best_.is_valid || cycles < best_cycles_) {
      best_ = {deal, load, true};
      best_cycles_ = cycles;
    }
  }

  void try_mma(const Deal& deal) {
    const bool is_held = deal.engine == FusedEngine::MmaHeld;
    const double rows = shape_of(deal.engine).rows;
    const double columns = shape_of(deal.engine).columns;
    const double tasks = batch_ * std::ceil(free_[deal.row_operand] / (16 * rows)) *
                         std::ceil(free_[1 - deal.row_operand] / (8 * columns));
    if (is_held ? tasks > team_.math_warps : terms_ < 2 || free_[1 - deal.row_operand] < 2) {
      return;
    }
    const double slices = std::ceil(terms_ / 4);
    const double loads = 2 * rows + columns;
    const double results = is_held ? 0 : 4 * rows * columns * (adds_ ? 2 : 1);
    const double math = rows * columns * products_ * 512 / scope_.device.fp64_rate();
    const double widened = is_double(scope_.group.type) ? 0 : words_;
    const double per_slice = 5 + loads * (2 + widened + products_ - 1) + rows * columns * products_;
    offer(
        deal, tasks,
        {.wavefronts = slices * (1 + loads * words_) + loads + 2 * columns + 1 + results * words_,
         .instructions = 30 + 4 * loads + slices * per_slice + results * (2 + widened),
         .math_cycles = slices * math,
         .conversion_cycles = (slices * loads + results) * widened * kCyclesPerConversion,
         // A warp has a quarter of the SM's units.
         .latency_cycles = 220 + slices * std::max({45.0, 4 * math, 2 * per_slice}) + 4 * results});
  }

  void try_fma(Deal deal) {
    const bool has_pairs = deal.engine == FusedEngine::FmaPairs;
    const auto [is_mma, rows, columns] = shape_of(deal.engine);
    if (deal.row_operand == 1 && (rows == columns || has_pairs)) {
      return;
    }
    const SpreadChoice of_rows =
        best_spread(box_, has_pairs ? modes_.batch : modes_.free[deal.row_operand],
                    static_cast<int>(rows), adds_);
    const SpreadChoice of_columns =
        best_spread(box_, modes_.free[1 - deal.row_operand], static_cast<int>(columns), adds_);
    const double slots = batch_ * free_[0] * free_[1] * of_rows.share * of_columns.share;
    if (slots == 0) {
      return;
    }
    deal.rows = of_rows.spread;
    deal.columns = of_columns.spread;
    const double sums = rows * columns;
    const double loads = rows + (has_pairs ? rows : columns);
    // Threads that read one element of the smaller operand share a wavefront.
    const bool broadcasts =
        !has_pairs && std::max(free_[0] * of_rows.share, free_[1] * of_columns.share) >= 16;
    const double loaded_words =
        loads * words_ - (broadcasts ? columns * std::floor(words_ / 2) : 0);
    const double rate = scope_.device.plain_rate(is_double(scope_.group.type));
    const double per_term = 4 + 2 * loads + sums * products_ + (products_ > 1 ? loads : 0);
    const auto wanted = static_cast<unsigned>(
        std::clamp(std::min(32 * team_.math_warps / slots, terms_ / 2), 1.0, 32.0));
    const int most_bits = static_cast<int>(std::bit_width(wanted)) - 1;
    for (const int part_bits : {most_bits, 0}) {
      deal.part_bits = part_bits;
      const double turns = std::ceil(terms_ / (1 << part_bits));
      const double results = sums * (part_bits + (adds_ ? 2 : 1));
      offer(deal, std::ceil(slots * (1 << part_bits) / 32),
            {.wavefronts = turns * (loaded_words + 0.5) + 3 + results * words_,
             .instructions = 35 + 3 * loads + turns * per_term + 3 * results,
             .math_cycles = turns * sums * products_ * 32 / rate,
             .latency_cycles = 200 + turns * (10 + 1.5 * per_term) + 35 * part_bits + 4 * results});
      if (most_bits == 0) {
        break;
      }
    }
  }

  const Scope& scope_;
  const Box& box_;
  const Team& team_;
  const StepModes& modes_;
  bool is_last_;
  bool adds_;
  double words_;  // of an element, which is the wavefronts of a warp's access
  double products_;
  std::array<double, 2> free_;
  double batch_;
  double terms_;
  DealtStep best_;
  double best_cycles_ = 0;
};

}  // namespace

double StepLoad::bound_cycles() const {
  return smooth_maximum(
      {wavefronts, kCyclesPerInstruction * instructions, math_cycles, conversion_cycles});
}

DealtStep best_deal(const Scope& scope, const Candidate& candidate, int step) {
  return Dealer(scope, candidate, step).run();
}

}  // namespace einloom::detail::fused
