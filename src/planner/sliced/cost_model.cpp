#include "planner/sliced/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "planner/common/runs.hpp"
#include "planner/common/smooth_maximum.hpp"

namespace einloom::detail::sliced {
namespace {

constexpr double kPassSeconds = 3e-6;
// Of the peak rates. Busy tensor cores lower the clock.
constexpr double kReadShare = 0.8;
constexpr double kCopyShare = 0.72;
constexpr double kMathShare = 0.73;
constexpr double kStepCycles = 40;
constexpr double kTileCycles = 1500;
constexpr double kOutputCycles = 0.15;
constexpr double kL2BytesPerCycle = 44;  // per SM

double waste(int64_t run_bytes) { return std::max(1.0, 32.0 / static_cast<double>(run_bytes)); }

// A warp stores 8 rows, and every other column of 8.
double output_waste(const Problem& problem, const Scheme& scheme) {
  const auto run = [&](int which) {
    const Tiling side{{problem.free_modes(scheme.sides[which].input), 8}, {}};
    return contiguous_run(kD, side, {}) * problem.bytes_per_element(kD);
  };
  return std::min(waste(run(0)), 2 * waste(run(1)));
}

double read_bytes(const Problem& problem, const Scheme& scheme, int which) {
  const Tensor input = scheme.sides[which].input;
  const Modes rows = in_memory_order(joined(problem.free_modes(input), problem.batch), input);
  const int64_t run = contiguous_run(input, {{rows, kernels::kChunkRows}, {}}, scheme.depth);
  return static_cast<double>(scheme.surveyed_rows(which) * total_extent(problem.k) *
                             problem.bytes_per_element(input)) *
         waste(run * problem.bytes_per_element(input) * 2 / 3);
}

double panel_bytes(const Scheme& scheme, int which) {
  const SchemeSide& side = scheme.sides[which];
  const Recipe& recipe = scheme.recipe;
  return static_cast<double>(scheme.usual_planes() * scheme.steps(recipe.slicing) *
                             scheme.step_bytes(side.indices * side.lines_per_index)) *
         static_cast<double>(which == 0 ? scheme.sides[1].slabs() : 1);
}

}  // namespace

double product_seconds(const Problem& problem, const Scheme& scheme, const SlicedVariant& variant,
                       const DeviceModel& device) {
  const auto& [rows, columns] = scheme.sides;
  const TileShape& shape = variant.shape;
  const bool writes_d = variant.slicing != Slicing::Residues;
  const int64_t items = ceil_div(rows.slab_lines(), shape.rows()) *
                        ceil_div(columns.slab_lines(), shape.columns()) * scheme.batches *
                        scheme.splits * scheme.usual_planes();
  const double outputs = shape.rows() * shape.columns();
  const double rate =
      variant.kernel == SlicedKernel::PanelWgmma ? kWgmmaRate : device.half_mma_rate();
  const double step =
      std::max(products_per_line(variant.slicing) * 16 * outputs / rate + kStepCycles,
               (shape.rows() + shape.columns()) * kernels::kSwizzleLineBytes / kL2BytesPerCycle);
  const double spread = writes_d && scheme.splits == 1 ? output_waste(problem, scheme) : 1;
  // Stores that fill part of a sector cost more than the whole sector would.
  const double item = static_cast<double>(scheme.steps_per_split(variant.slicing)) * step +
                      kTileCycles +
                      (writes_d ? kOutputCycles * outputs * spread * std::sqrt(spread) : 0);
  const auto slabs = static_cast<double>(rows.slabs() * columns.slabs());
  const double math = slabs * static_cast<double>(ceil_div(items, device.sm_count)) * item /
                      (kMathShare * device.clock_hz);
  const double bytes = panel_bytes(scheme, 0) + panel_bytes(scheme, 1) +
                       (writes_d ? tensor_bytes(problem, kD) * (1 + spread) / 2 : 0);
  return smooth_maximum({math, bytes / (kCopyShare * device.dram_bytes_per_second)}) +
         slabs * kPassSeconds;
}

double passes_seconds(const Problem& problem, const Scheme& scheme, const DeviceModel& device) {
  const auto& [rows, columns] = scheme.sides;
  const Recipe& recipe = scheme.recipe;
  const double row_bytes = read_bytes(problem, scheme, 0);
  const double column_bytes = read_bytes(problem, scheme, 1);
  double copied = row_bytes * static_cast<double>(columns.slabs()) + column_bytes +
                  panel_bytes(scheme, 0) + panel_bytes(scheme, 1);
  double launches_per_slab = recipe.falls_back_to_tf32() ? 2 : 1;
  double fp64_operations = 0;
  if (recipe.slicing == Slicing::Residues || scheme.splits > 1) {
    const double output = tensor_bytes(problem, kD);
    copied += output * (output_waste(problem, scheme) +
                        (scheme.splits > 1 ? static_cast<double>(scheme.splits) : 0));
    launches_per_slab += 1;
  }
  if (recipe.slicing == Slicing::Residues) {
    const double outputs = tensor_bytes(problem, kD) / 8;
    copied += outputs * recipe.usual_moduli;
    fp64_operations = outputs * (4 * recipe.usual_moduli + 25) + (row_bytes + column_bytes) / 8 * 6;
  }
  return ((row_bytes + column_bytes) / kReadShare + copied / kCopyShare) /
             device.dram_bytes_per_second +
         fp64_operations / (device.plain_rate(true) * device.sm_count * device.clock_hz) +
         kPassSeconds *
             (4 + launches_per_slab * static_cast<double>(rows.slabs() * columns.slabs()));
}

}  // namespace einloom::detail::sliced
