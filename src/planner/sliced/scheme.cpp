#include "planner/sliced/scheme.hpp"

#include <algorithm>

#include "planner/common/ranking.hpp"
#include "planner/common/summation_order.hpp"
#include "planner/sliced/cost_model.hpp"

namespace einloom::detail::sliced {
namespace {

using kernels::kDepthBox;

constexpr int64_t kMostSlabs = 64;
constexpr int64_t kMostLines = int64_t{1} << 29;
constexpr int64_t kBlocksPerSm = 6;
constexpr double kLeastSecondsForLook = 150e-6;
constexpr int64_t kChunksOfLook = 8;   // for zeros
constexpr int64_t kShortestSplit = 4;  // chunks

// Where the inputs are contiguous in different summed modes, a box gives both 8 neighbours.
Tiling depth_of(const Problem& problem) {
  Tiling path = unsplit_order(problem).path;
  path.inner.box = path.outer.box = 8;
  if (path.outer.modes.empty() || path.tiles() * kDepthBox > path.extent() + path.extent() / 4) {
    return {{joined(path.inner.modes, path.outer.modes), kDepthBox}, {}};
  }
  return path;
}

SchemeSide side_of(const Problem& problem, Tensor input, int64_t lines_per_element) {
  const Modes& modes = problem.free_modes(input);
  const int64_t indices = modes.empty() ? 1 : modes.back().extent;
  return {input, total_extent(modes) / indices * lines_per_element, indices, indices};
}

bool is_within_indices(const Problem& problem) {
  const auto lines = [&](const Modes& free) {
    return static_cast<double>(total_extent(problem.batch)) *
           (static_cast<double>(total_extent(free)) + 8);
  };
  const double longer = std::max(lines(problem.m), lines(problem.n));
  return longer < kMostLines && longer * static_cast<double>(real_length(problem) + 128) < 0x1p48 &&
         problem.output_count() < int64_t{1} << 36 && total_extent(problem.batch) < 1 << 24 &&
         problem.m.size() + problem.n.size() + problem.k.size() + 2 * problem.batch.size() <=
             kernels::kMaxLayoutModes;
}

WorkspaceMap map_workspace(const Problem& problem, const Scheme& scheme,
                           const DeviceModel& device) {
  int64_t end = round_up(kernels::kVerdictsOffset + scheme.batches * kernels::kVerdictBytes, 256);
  const auto reserve = [&](int64_t bytes) {
    return std::exchange(end, end + round_up(bytes, 256));
  };
  WorkspaceMap map{};
  map.findings = reserve(scheme.batches * int64_t{sizeof(kernels::Findings)});
  for (const int which : {0, 1}) {
    map.logs[which] = reserve(4 * scheme.surveyed_rows(which));
  }
  const int64_t reused = end;
  for (const int which : {0, 1}) {
    const int64_t rows = scheme.surveyed_rows(which);
    map.surveys[which] =
        reserve(rows * scheme.parts(rows, device).count * int64_t{sizeof(kernels::Survey)});
  }
  map.bytes = std::exchange(end, reused);
  const Recipe& recipe = scheme.recipe;
  const int64_t planes = scheme.planes(recipe.guard.most_planes);
  const int64_t steps = scheme.steps(recipe.falls_back_to_tf32() ? Slicing::Tf32 : recipe.slicing);
  const std::array lines = {scheme.sides[0].slab_lines(), scheme.sides[1].slab_lines()};
  for (const int which : {0, 1}) {
    map.panels[which] = reserve(planes * steps * scheme.step_bytes(lines[which]));
  }
  int64_t sums = scheme.splits > 1 ? scheme.splits * lines[0] * lines[1] * 4 : 0;
  if (recipe.slicing == Slicing::Residues) {
    const TileShape shape = rank_products(problem, scheme, recipe.slicing, device)[0].variant.shape;
    sums = planes * round_up(lines[0], shape.rows()) * round_up(lines[1], shape.columns());
  }
  map.sums = reserve(sums * scheme.batches);
  map.bytes = std::max(map.bytes, end);
  return map;
}

// Halves the slabs until they fit. The rows are sliced anew for each slab of columns, so the
// columns keep the larger one.
bool fit(const Problem& problem, Scheme& scheme, const DeviceModel& device, std::size_t limit) {
  auto& [rows, columns] = scheme.sides;
  for (;;) {
    scheme.workspace = map_workspace(problem, scheme, device);
    if (static_cast<std::size_t>(scheme.workspace.bytes) <= limit) {
      return true;
    }
    const bool cuts_rows = rows.slab_indices > 1 && (columns.slab_indices == 1 ||
                                                     2 * rows.slab_lines() > columns.slab_lines());
    SchemeSide& side = cuts_rows ? rows : columns;
    if (side.slab_indices == 1) {
      return false;
    }
    side.slab_indices = ceil_div(side.slab_indices, 2);
    if (rows.slabs() * columns.slabs() > kMostSlabs) {
      return false;
    }
  }
}

// The counts that fill the device once or twice. Residues have their planes for that.
SmallVector<int64_t, 3> split_counts(const Scheme& scheme, const DeviceModel& device) {
  SmallVector<int64_t, 3> counts = {1};
  const int64_t tiles = ceil_div(scheme.sides[0].slab_lines(), 128) *
                        ceil_div(scheme.sides[1].slab_lines(), device.has_wgmma() ? 192 : 96) *
                        scheme.batches;
  for (const int64_t waves : {1, 2}) {
    const int64_t count =
        std::min(waves * device.sm_count / tiles, scheme.chunks() / kShortestSplit);
    if (scheme.recipe.slicing != Slicing::Residues && count > counts.back()) {
      counts.push_back(ceil_div(scheme.chunks(), ceil_div(scheme.chunks(), count)));
    }
  }
  return counts;
}

// On other data its kernels end at once, but still cost their launches.
bool takes_second_look(const Scheme& scheme, const DeviceModel& device) {
  return scheme.recipe.slicing == Slicing::HalfPair && device.has_wgmma() &&
         scheme.sides[0].slabs() * scheme.sides[1].slabs() == 1 &&
         (scheme.recipe.is_eager || scheme.predicted_seconds >= kLeastSecondsForLook);
}

}  // namespace

int64_t Scheme::padded_length() const {
  const int64_t positions = depth.outer.modes.empty() ? depth.extent() : depth.tiles() * kDepthBox;
  return positions * (is_complex ? 2 : 1);
}

int64_t Scheme::steps(Slicing slicing) const {
  return ceil_div(padded_length(), kernels::line_depth(in_passes(slicing)));
}

int64_t Scheme::steps_per_split(Slicing slicing) const {
  return std::min(steps(slicing),
                  chunks_per_split() * kernels::kChunkDepth / kernels::line_depth(slicing));
}

int64_t Scheme::surveyed_rows(int which) const {
  const SchemeSide& side = sides[which];
  return batches * side.indices * side.lines_per_index / (which == 1 && has_twins() ? 2 : 1);
}

Parts Scheme::parts(int64_t rows, const DeviceModel& device) const {
  const int64_t wanted =
      ceil_div(kBlocksPerSm * device.sm_count, ceil_div(rows, kernels::kChunkRows));
  const int64_t each = ceil_div(chunks(), wanted);
  return {ceil_div(chunks(), each), each};
}

int64_t segment_steps(Slicing slicing, int64_t length) {
  switch (slicing) {
    case Slicing::HalfPair:
    case Slicing::WideHalfPair:
    case Slicing::BFloatTriple:
      // Truncation errs by about a tenth of a rounding per term, and plain sums by the root of
      // their length.
      return length < 256 ? 1 : 2;
    case Slicing::Residues:
      return (1 << 15) / kernels::line_depth(slicing);  // products of bytes stay below 2^31
    case Slicing::Magnitudes:
      return INT32_MAX;
    default:
      return (1 << 14) / kernels::line_depth(slicing);
  }
}

std::vector<Product> rank_products(const Problem& problem, const Scheme& scheme, Slicing slicing,
                                   const DeviceModel& device) {
  const bool one_segment =
      scheme.steps_per_split(slicing) <= segment_steps(slicing, scheme.padded_length());
  std::vector<Product> products;
  for (const SlicedVariant& variant : kBuiltins) {
    if (variant.slicing == slicing && multiplies_panels(variant.kernel) &&
        runs_on(variant, device.arch) &&
        (one_segment || has_outer_sums(variant) || slicing == Slicing::Residues)) {
      products.push_back({variant, product_seconds(problem, scheme, variant, device)});
    }
  }
  return fastest_first(std::move(products));
}

std::optional<Scheme> choose_scheme(const Problem& problem, const Recipe& recipe,
                                    const DeviceModel& device, std::size_t workspace_limit) {
  if (!is_within_indices(problem)) {
    return std::nullopt;
  }
  const bool complex = is_complex(problem.type(kD));
  Scheme scheme{recipe, {}, depth_of(problem), complex, total_extent(problem.batch), 1, {}, 0};
  std::optional<Scheme> best;
  for (const Tensor row_input : {kA, kB}) {
    const std::array sides = {side_of(problem, row_input, 1),
                              side_of(problem, other_input(row_input), scheme.has_twins() ? 2 : 1)};
    scheme.sides = sides;
    for (const int64_t splits : split_counts(scheme, device)) {
      scheme.sides = sides;
      scheme.splits = splits;
      if (!fit(problem, scheme, device, workspace_limit)) {
        continue;
      }
      scheme.predicted_seconds =
          passes_seconds(problem, scheme, device) +
          rank_products(problem, scheme, recipe.slicing, device)[0].predicted_seconds;
      if (!best || scheme.predicted_seconds < best->predicted_seconds) {
        best = scheme;
      }
    }
  }
  if (best && takes_second_look(*best, device)) {
    best->recipe.guard.chunks_per_look = std::max<int64_t>(best->chunks() / kChunksOfLook, 1);
  }
  return best;
}

}  // namespace einloom::detail::sliced
