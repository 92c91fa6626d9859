#include "planner/ragged/tile_schedule.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/integers.hpp"

namespace einloom::detail::ragged {
namespace {

using kernels::kRaggedDepth;
using kernels::kRaggedWarpColumns;
using kernels::u32;
using Extents = std::array<int64_t, 3>;  // rows, columns and depth

// The rest of an SM's memory is its L1 cache, through which all copies pass.
constexpr int kMostLargeSharedBytes = 196 << 10;
constexpr int kLeastSmallSharedBytes = 49 << 10;  // a card with less holds fewer blocks
constexpr int64_t kMostStepDepth = 32;
constexpr int64_t kLeastSplitDepth = 256;
// As shares of the whole time: a tile that takes more calls for splits, which then take that much.
constexpr double kLongestWhole = 0.75;
constexpr double kLongestSplit = 0.33;
constexpr double kLongestGrown = 0.25;
constexpr double kSecondLaunchCycles = 4000;

int log2_of(int64_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

class Tiler {
 public:
  Tiler(const RaggedVariant& variant, const DeviceModel& device)
      : variant_(variant),
        bytes_(bytes_of(variant.type)),
        budget_((variant.is_large
                     ? std::min(device.shared_bytes_per_sm, kMostLargeSharedBytes)
                     : std::max<int>(device.shared_bytes_per_sm / variant.blocks_per_sm(),
                                     kLeastSmallSharedBytes)) -
                kReservedSharedBytes),
        cycles_per_term_((is_complex(variant.type) ? 4 : 1) /
                         (variant.uses_tensor_cores ? device.fp64_rate() : device.fp32_rate() / 2)),
        cycles_per_dram_byte_(device.sm_count * device.clock_hz / device.dram_bytes_per_second) {}

  // A tile of one step may grow until it takes `most_cycles`.
  TiledGroup tile(const ShapedGroup& group, double most_cycles) const {
    const sparse::GroupShape& shape = group.shape;
    Extents best{};
    double least = INFINITY;
    for (int64_t across = 1; across <= variant_.warps(); across *= 2) {
      Extents own = {
          std::min<int64_t>(shape.sides[0], variant_.warps() / across * variant_.warp_rows()),
          std::min(shape.sides[1], across * kRaggedWarpColumns), shape.depth};
      own[kRaggedDepth] = step_depth(group, own);
      if (const double cycles = group_cycles(shape, own); cycles < least) {
        least = cycles;
        best = own;
      }
    }
    while (!variant_.is_large && best[kRaggedDepth] >= shape.depth &&
           grow(group, best, most_cycles)) {
    }
    TiledGroup tiled{group, {}, 0, 1, 0};
    lay_out(tiled, best);
    tiled.tile_cycles = group_cycles(shape, best) / tiled.item_count();
    return tiled;
  }

  double least_cycles(const sparse::GroupShape& shape) const {
    const auto [rows, columns] = shape.sides;
    const auto depth = static_cast<double>(shape.depth);
    return shape.batch * std::max(depth * rows * columns * cycles_per_term_,
                                  (depth * (rows + columns) + 1.0 * rows * columns) * bytes_ *
                                      cycles_per_dram_byte_);
  }

  double cycles_to_move(double elements) const { return elements * bytes_ * cycles_per_dram_byte_; }

 private:
  struct Panel {
    int64_t pitch;
    int64_t bytes;
  };

  // Its pitch puts the lanes of a fragment in different banks.
  Panel panel_of(const sparse::GroupShape& shape, const Extents& tile, int side) const {
    const int64_t free = round_up(tile[side], side == 0 ? 16 : 8);
    const int64_t depth = round_up(tile[kRaggedDepth], variant_.depth_unit());
    const bool is_deep = shape.runs_along_depth[side];
    const int64_t pitch = is_deep ? round_up_to_odd(depth, 4) : round_up_to_odd(free, 32 / bytes_);
    return {pitch, pitch * (is_deep ? free : depth) * bytes_};
  }

  int64_t stage_bytes(const sparse::GroupShape& shape, const Extents& tile) const {
    return panel_of(shape, tile, 0).bytes + panel_of(shape, tile, 1).bytes;
  }

  int64_t staging_bytes(int64_t rows) const {
    return rows * bytes_ * variant_.warps() * kernels::kRaggedStagingPitch;
  }

  int64_t parts_of(int64_t rows, int64_t columns) const {
    return ceil_div(rows, variant_.warp_rows()) * ceil_div(columns, kRaggedWarpColumns);
  }

  static int64_t table_end(const ShapedGroup& group) {
    return int64_t{sizeof(kernels::RaggedTile)} + group.table_bytes;
  }

  static int64_t pointers_end(const ShapedGroup& shaped) {
    const int64_t rows = shaped.group.rows;
    const int64_t columns = shaped.group.columns;
    const int64_t count = (rows + columns) * shaped.group.depths + 2 * rows * columns;
    return table_end(shaped) + (shaped.keeps_pointers ? round_up(8 * count, 16) : 0);
  }

  int64_t spots_end(const ShapedGroup& group, const Extents& tile) const {
    const int64_t depths = std::min<int64_t>(group.shape.depth, int64_t{2} * variant_.loaders());
    return pointers_end(group) + int64_t{sizeof(kernels::Spot)} * (tile[0] + tile[1] + depths);
  }

  // If the warps take turns, the inputs must stay while the sums are staged.
  bool fits_in_one_step(const ShapedGroup& group, const Extents& tile) const {
    const int64_t staging = parts_of(tile[0], tile[1]) > variant_.warps() ? staging_bytes(8) : 0;
    return group.shape.depth <= variant_.loaders() &&
           spots_end(group, tile) + stage_bytes(group.shape, tile) + staging <= budget_;
  }

  int64_t stages_of(const ShapedGroup& group, const Extents& tile) const {
    return std::min<int64_t>((budget_ - spots_end(group, tile)) / stage_bytes(group.shape, tile),
                             kernels::kRaggedMostStages);
  }

  // Deep steps matter more than many stages, as each step costs the same to address.
  int64_t step_depth(const ShapedGroup& group, Extents tile) const {
    // A large block would have nothing to do while it loads a long step.
    if (fits_in_one_step(group, tile) &&
        (!variant_.is_large || group.shape.depth <= kMostStepDepth)) {
      return group.shape.depth;
    }
    int64_t& depth = tile[kRaggedDepth] = kMostStepDepth;
    while (depth > variant_.depth_unit() &&
           (depth >= group.shape.depth || stages_of(group, tile) < 2)) {
      depth /= 2;
    }
    return depth;
  }

  // Doubles the shorter side that can grow.
  bool grow(const ShapedGroup& group, Extents& tile, double most_cycles) const {
    const int shorter = tile[0] < tile[1] ? 0 : 1;
    for (const int side : {shorter, 1 - shorter}) {
      Extents larger = tile;
      larger[side] = std::min(2 * tile[side], group.shape.sides[side]);
      if (larger != tile && fits_in_one_step(group, larger) &&
          tile_cycles(group.shape, larger[0], larger[1], larger[kRaggedDepth]) <= most_cycles) {
        tile = larger;
        return true;
      }
    }
    return false;
  }

  // Of an SM's time. A large block is alone there, so nothing hides its start or its stores.
  double tile_cycles(const sparse::GroupShape& shape, int64_t rows, int64_t columns,
                     int64_t step) const {
    constexpr double kL2BytesPerCycle = 24;
    constexpr double kStoredBytesPerCycle = 32;
    constexpr double kLargeSetUpCycles = 5000;
    constexpr double kCyclesPerStep = 120;
    constexpr int64_t kTensorCores = 4;
    const auto depth = static_cast<double>(round_up(shape.depth, variant_.depth_unit()));
    const double steps = kCyclesPerStep * ceil_div(shape.depth, step);
    const double loads = depth * (rows + columns) * bytes_ / kL2BytesPerCycle;
    const double outputs = 1.0 * rows * columns;
    if (!variant_.is_large) {
      const double math = depth * round_up(rows, 16) * round_up(columns, 8) * cycles_per_term_;
      const double memory = std::max(loads, cycles_to_move(outputs));
      return kTileSetUpCycles + steps + std::max(math, memory) + std::min(math, memory) / 4;
    }
    const int64_t warp_rows = variant_.warp_rows();
    const int64_t parts = parts_of(rows, columns);
    const double math =
        depth * round_up(parts, kTensorCores) * std::min(round_up(rows, 16), warp_rows) *
        std::min<int64_t>(round_up(columns, 8), kRaggedWarpColumns) * cycles_per_term_;
    return std::max(
        kLargeSetUpCycles + steps + std::max(math, loads) + outputs * bytes_ / kStoredBytesPerCycle,
        cycles_to_move(outputs));
  }

  double group_cycles(const sparse::GroupShape& shape, const Extents& tile) const {
    double cycles = 0;
    const auto for_each_size = [&](int side, auto visit) {
      visit(tile[side], shape.sides[side] / tile[side]);
      if (const int64_t rest = shape.sides[side] % tile[side]; rest != 0) {
        visit(rest, 1);
      }
    };
    for_each_size(0, [&](int64_t rows, int64_t down) {
      for_each_size(1, [&](int64_t columns, int64_t across) {
        cycles += tile_cycles(shape, rows, columns, tile[kRaggedDepth]) * down * across;
      });
    });
    return cycles * shape.batch;
  }

  void lay_out_sheets(TiledGroup& tiled, const Extents& tile) const {
    const sparse::GroupShape& shape = tiled.shape;
    kernels::RaggedGroup& record = tiled.record;
    int64_t end = spots_end(tiled, tile);
    int64_t pointers = table_end(tiled);
    for (const u32 side : {0, 1}) {
      const Panel panel = panel_of(shape, tile, side);
      kernels::Sheet& sheet = record.sheets[side];
      sheet.tile = std::exchange(end, end + panel.bytes);
      sheet.spots = record.spots[side];
      sheet.pointers = pointers;
      pointers += int64_t{8} * band_count(tiled.group, shape.inputs[side]) * tiled.group.depths;
      sheet.lane_axis = shape.runs_along_depth[side] ? kRaggedDepth : side;
      sheet.walk_axis = shape.runs_along_depth[side] ? side : kRaggedDepth;
      sheet.walk_pitch = panel.pitch * bytes_;
      const int all_bits = log2_of(tile[sheet.lane_axis]);
      sheet.lane_bits = std::min(all_bits, 5);
      sheet.warp_bits = std::clamp(all_bits - 5, 0, log2_of(kernels::kRaggedTeamWarps));
      sheet.walk = ceil_div(tile[sheet.walk_axis], kernels::kRaggedTeamWarps >> sheet.warp_bits);
    }
    kernels::Sheet& output = record.sheets[2];
    output.pointers = pointers;
    output.lane_axis = kernels::kRaggedColumns;
    output.walk_axis = kernels::kRaggedRows;
    output.walk_pitch = kernels::kRaggedStagingPitch * bytes_;
    output.lane_bits = std::min(log2_of(tile[1]), 5);
    output.walk = variant_.warp_rows();
  }

  void lay_out(TiledGroup& tiled, const Extents& tile) const {
    const sparse::GroupShape& shape = tiled.shape;
    kernels::RaggedGroup& record = tiled.record;
    std::copy(tile.begin(), tile.end(), record.tile);
    record.batch = shape.batch;
    record.split_depth = shape.depth;
    record.is_local = tiled.is_local;
    record.spots[0] = pointers_end(tiled);
    for (const u32 side : {0, 1}) {
      record.tiles[side] = ceil_div(shape.sides[side], tile[side]);
      record.spots[side + 1] = record.spots[side] + tile[side] * sizeof(kernels::Spot);
    }
    // Neighbouring items then share the larger input, and the smaller one stays in L2.
    record.fast_axis = shape.sides[0] < shape.sides[1] ? 0 : 1;
    lay_out_sheets(tiled, tile);
    record.stage_bytes = stage_bytes(shape, tile);
    const bool is_one_step = tile[kRaggedDepth] >= shape.depth;
    record.stages = is_one_step ? 2 : stages_of(tiled, tile);
    const int64_t start = spots_end(tiled, tile);
    const int64_t end = start + int64_t{record.stage_bytes} * (is_one_step ? 1 : record.stages);
    record.staging_reuses_inputs = parts_of(tile[0], tile[1]) <= variant_.warps();
    const int64_t staging = record.sheets[2].tile = record.staging_reuses_inputs != 0 ? start : end;
    const int64_t rows = std::min<int64_t>(round_up(tile[0], 8), variant_.warp_rows());
    const int64_t rounds = ceil_div(rows, (budget_ - staging) / staging_bytes(8) * 8);
    record.staged_rows = round_up(ceil_div(rows, rounds), 8);
    tiled.shared_bytes = std::max(end, staging + staging_bytes(record.staged_rows));
  }

  RaggedVariant variant_;
  int64_t bytes_;
  int64_t budget_;
  double cycles_per_term_;
  double cycles_per_dram_byte_;
};

bool fits_the_kernel(const ShapedGroup& own) {
  const sparse::Group& group = own.group;
  return std::max({own.shape.sides[0], own.shape.sides[1], own.shape.depth}) < INT32_MAX &&
         std::max({group.rows, group.columns, group.depths}) < 1 << kernels::kBandBits;
}

void split(TiledGroup& tiled, double most_cycles, int64_t& partial_count) {
  kernels::RaggedGroup& record = tiled.record;
  const sparse::GroupShape& shape = tiled.shape;
  const int64_t wanted = std::min(static_cast<int64_t>(std::ceil(tiled.tile_cycles / most_cycles)),
                                  shape.depth / kLeastSplitDepth);
  const double partials = 1.0 * wanted * shape.batch * shape.sides[0] * shape.sides[1];
  if (wanted < 2 || partial_count + partials > INT32_MAX) {
    return;
  }
  record.split_depth = round_up(ceil_div(shape.depth, wanted), kMostStepDepth);
  record.is_split = 1;
  record.first_partial = partial_count;
  tiled.splits = ceil_div(shape.depth, record.split_depth);
  tiled.tile_cycles = tiled.tile_cycles / tiled.splits + kTileSetUpCycles;
  partial_count += tiled.splits * shape.batch * shape.sides[0] * shape.sides[1];
}

}  // namespace

std::optional<TileSchedule> schedule_tiles(std::span<const ShapedGroup> groups,
                                           const RaggedVariant& variant, const DeviceModel& device,
                                           bool may_split) {
  if (!std::all_of(groups.begin(), groups.end(), fits_the_kernel)) {
    return std::nullopt;
  }
  const Tiler tiler(variant, device);
  double work = 0;
  for (const ShapedGroup& group : groups) {
    work += tiler.least_cycles(group.shape);
  }
  // The small blocks of an SM slow each other down, but less so as they become fewer.
  const double sharing = variant.is_large ? 1 : 2;
  const double places = device.sm_count * sharing;
  TileSchedule schedule{variant, {}, 0, 0};
  schedule.groups.reserve(groups.size());
  double whole = 0;
  double longest_whole = 0;
  for (const ShapedGroup& group : groups) {
    const TiledGroup& tiled =
        schedule.groups.emplace_back(tiler.tile(group, kLongestGrown * work / places));
    whole += tiled.item_count() * tiled.tile_cycles / places;
    longest_whole = std::max(longest_whole, tiled.tile_cycles);
  }
  double items = 0;
  double total = 0;
  for (TiledGroup& tiled : schedule.groups) {
    if (may_split && longest_whole > kLongestWhole * whole) {
      split(tiled, std::max(kLongestSplit * whole, kSecondLaunchCycles), schedule.partial_count);
    }
    items += tiled.item_count();
    total += tiled.item_count() * tiled.tile_cycles;
  }
  if (items > INT32_MAX) {
    return std::nullopt;
  }
  std::stable_sort(schedule.groups.begin(), schedule.groups.end(),
                   [](const TiledGroup& left, const TiledGroup& right) {
                     return left.tile_cycles > right.tile_cycles;
                   });
  const double longest = schedule.groups[0].tile_cycles;
  total += tiler.cycles_to_move(2.0 * schedule.partial_count);
  schedule.cycles = std::max(total / device.sm_count + longest / 2, longest) +
                    (schedule.partial_count != 0 ? kSecondLaunchCycles : 0);
  return schedule;
}

}  // namespace einloom::detail::ragged
