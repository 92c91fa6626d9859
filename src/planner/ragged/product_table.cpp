#include "planner/ragged/product_table.hpp"

#include <cmath>

#include "planner/ragged/list_table.hpp"
#include "problem/types.hpp"

namespace einloom::detail::ragged {
namespace {

using kernels::kDirectModes;
using sparse::Axis;
using sparse::Role;
using sparse::View;

class GroupWriter {
 public:
  GroupWriter(const sparse::Step& step, const sparse::ProductAxes& axes, const TiledGroup& tiled,
              TableWriter& table)
      : step_(step),
        group_(tiled.group),
        shape_(tiled.shape),
        axes_{&axes.free[shape_.inputs[0]], &axes.free[shape_.inputs[1]], &axes.depth},
        batch_(axes.batch),
        record_(tiled.record),
        table_(table),
        origin_(table.reserve(sizeof(record_))) {}

  // Returns its place.
  TablePlace write() {
    for (const int side : {0, 1}) {
      const Role input = shape_.inputs[side];
      write_axis(side, input, band_count(group_, input),
                 [&](std::int32_t band) { return input_block(step_, group_, input, band, 0); });
    }
    write_axis(kernels::kRaggedDepth, sparse::kLeft, group_.depths,
               [&](std::int32_t band) { return step_.a_of(group_, 0, band); });
    record_.batch_modes = batch_.size();
    record_.batch_extents = write_extents(batch_, sparse::kResult, step_.d_of(group_, 0, 0));
    for (const int side : {0, 1}) {
      const Role input = shape_.inputs[side];
      const bool is_deep = shape_.runs_along_depth[side];
      write_sheet(record_.sheets[side], input, [&](std::int32_t lane, std::int32_t walk) {
        return input_block(step_, group_, input, is_deep ? walk : lane, is_deep ? lane : walk);
      });
    }
    write_sheet(record_.sheets[2], sparse::kResult, [&](std::int32_t lane, std::int32_t walk) {
      return result_block(step_, group_, shape_, walk, lane);
    });
    table_.put(origin_, record_);
    return origin_;
  }

 private:
  const View& view(Role role) const { return *views_of(step_)[role]; }

  TablePlace write_extents(std::span<const sparse::MergedMode> modes, Role role,
                           std::int32_t block) {
    const TablePlace first = table_.reserve(4 * modes.size());
    TablePlace next = first;
    for (const sparse::MergedMode& mode : modes) {
      next = table_.put(next, static_cast<std::uint32_t>(mode.extent(role, view(role), block)));
    }
    return first - origin_;
  }

  template <class BlockOf>
  void write_axis(int index, Role role, std::int32_t count, BlockOf block_of) {
    const Axis& axis = *axes_[index];
    kernels::RaggedAxis& own = record_.axes[index];
    own.band_count = count;
    own.further_modes = further_modes(axis);
    TablePlace next = table_.reserve(count * sizeof(kernels::Band));
    own.bands = next - origin_;
    for (std::int32_t number = 0; number < count; ++number) {
      const std::int32_t block = block_of(number);
      kernels::Band band{own.extent, {1, 1}, 0};
      for (std::size_t i = 0; i < std::min<std::size_t>(axis.size(), kDirectModes - 1); ++i) {
        band.extents[i] = axis[i].extent(role, view(role), block);
      }
      if (own.further_modes != 0) {
        band.further_extents = write_extents(std::span(axis).last(own.further_modes), role, block);
      }
      next = table_.put(next, band);
      own.extent += extent_along(axis, role, view(role), block);
    }
  }

  template <class BlockOf>
  void write_sheet(kernels::Sheet& sheet, Role role, BlockOf block_of) {
    const View& own = view(role);
    // By the view's own mode, or kAbsent.
    std::array<std::array<int, kDirectModes>, 2> direct{};
    std::vector<int> further;
    for (const int i : {0, 1}) {
      const Axis& axis = *axes_[i == 0 ? sheet.lane_axis : sheet.walk_axis];
      direct[i].fill(sparse::kAbsent);
      for (std::size_t mode = 0; mode < axis.size(); ++mode) {
        (mode + further_modes(axis) < axis.size() ? direct[i][mode] : further.emplace_back()) =
            axis[mode].parts[role][0];
      }
    }
    for (const sparse::MergedMode& mode : batch_) {
      further.push_back(mode.parts[role][0]);
    }
    const std::int32_t lanes = record_.axes[sheet.lane_axis].band_count;
    const std::int32_t walks = record_.axes[sheet.walk_axis].band_count;
    const std::size_t count = std::size_t{1} * lanes * walks;
    sheet.tensor =
        role == sparse::kResult ? kernels::kD : (role == sparse::kLeft ? kernels::kA : kernels::kB);
    sheet.further_words = further.size();
    sheet.walk_bands = walks;
    sheet.cell_count = count;
    TablePlace next_cell = table_.reserve(count * sizeof(kernels::Cell));
    TablePlace next_stride = table_.reserve(count * further.size() * 4);
    TablePlace next_factor = own.factors.empty() ? origin_ : table_.reserve(count * sizeof(Scalar));
    sheet.cells = next_cell - origin_;
    sheet.further_strides = next_stride - origin_;
    sheet.factors = next_factor - origin_;
    const std::size_t rank = own.rank();
    for (std::int32_t lane = 0; lane < lanes; ++lane) {
      for (std::int32_t walk = 0; walk < walks; ++walk) {
        const std::int32_t block = block_of(lane, walk);
        const std::int32_t* strides = own.strides.data() + block * rank;
        next_cell = table_.put(next_cell, own.places[block]);
        for (const std::array<int, kDirectModes>& modes : direct) {
          for (const int mode : modes) {
            next_cell = table_.put(next_cell, mode == sparse::kAbsent ? 0 : strides[mode]);
          }
        }
        for (const int mode : further) {
          next_stride = table_.put(next_stride, own.stride(block, mode));
        }
        if (!own.factors.empty()) {
          next_factor = table_.put(next_factor, own.factors[block]);
        }
      }
    }
  }

  const sparse::Step& step_;
  const sparse::Group& group_;
  const sparse::GroupShape& shape_;
  std::array<const Axis*, 3> axes_;
  const Axis& batch_;
  kernels::RaggedGroup record_;
  TableWriter& table_;
  TablePlace origin_;
};

// All modes of D: those of the second side, of the first, and of the batch.
Axis output_axis(const sparse::ProductAxes& axes, Role second) {
  Axis all = axes.free[second];
  for (const Axis* axis : {&axes.free[1 - second], &axes.batch}) {
    all.insert(all.end(), axis->begin(), axis->end());
  }
  return all;
}

void add_totals(const sparse::Step& step, const sparse::ProductAxes& axes, const TiledGroup& tiled,
                ListWriter& totals) {
  const sparse::GroupShape& shape = tiled.shape;
  const Axis all = output_axis(axes, shape.inputs[1]);
  const int64_t plane = shape.sides[0] * shape.sides[1];
  std::vector<int64_t> strides;
  // Returns the block's extent along the axis.
  const auto add_strides = [&](const Axis& axis, int64_t pitch, std::int32_t block) {
    int64_t extent = 1;
    for (const sparse::MergedMode& mode : axis) {
      strides.push_back(pitch * extent);
      extent *= mode.extent(sparse::kResult, *step.d, block);
    }
    return extent;
  };
  int64_t top = 0;
  for (std::int32_t row = 0; row < band_count(tiled.group, shape.inputs[0]); ++row) {
    int64_t left = 0;
    int64_t height = 0;
    for (std::int32_t column = 0; column < band_count(tiled.group, shape.inputs[1]); ++column) {
      const std::int32_t block = result_block(step, tiled.group, shape, row, column);
      strides.clear();
      const int64_t width = add_strides(axes.free[shape.inputs[1]], 1, block);
      height = add_strides(axes.free[shape.inputs[0]], shape.sides[1], block);
      add_strides(axes.batch, plane, block);
      totals.add_partials({all, block}, tiled.record.first_partial + top * shape.sides[1] + left,
                          strides, tiled.splits, plane * shape.batch);
      left += width;
    }
    top += height;
  }
}

}  // namespace

Program write_products(const sparse::Step& step, const sparse::ProductAxes& axes,
                       const TileSchedule& schedule, TableWriter& table) {
  const Axis all = output_axis(axes, sparse::kRight);
  ListWriter totals(step, all.size(), table, INFINITY);
  RaggedLaunch launch{product_spec(schedule.variant), 0, schedule.variant.threads(), 0, {}};
  constexpr std::size_t kSpareBytes = 64 << 10;
  std::size_t bytes = kSpareBytes;
  for (const TiledGroup& tiled : schedule.groups) {
    bytes += tiled.table_bytes + 2 * sizeof(kernels::Entry);
  }
  table.expect(bytes);
  std::vector<kernels::Entry> entries;
  entries.reserve(schedule.groups.size());
  for (const TiledGroup& tiled : schedule.groups) {
    const TablePlace place = GroupWriter(step, axes, tiled, table).write();
    const auto items = static_cast<kernels::u32>(tiled.item_count());
    entries.push_back({launch.blocks, items, place, static_cast<kernels::u32>(tiled.table_bytes)});
    launch.blocks += items;
    launch.shared_bytes = std::max(launch.shared_bytes, tiled.shared_bytes);
    if (tiled.record.is_split != 0) {
      add_totals(step, axes, tiled, totals);
    }
  }
  for (const sparse::Group& group : step.groups) {
    if (group.depths == 0) {
      totals.add_empty({all, step.d_of(group, 0, 0)});
    }
  }
  table.add_entries(entries, launch.arguments);
  Program program{schedule.variant.is_large ? Engine::LargeTiles : Engine::SmallTiles,
                  {launch},
                  static_cast<std::size_t>(schedule.partial_count * element_bytes(step.type()))};
  totals.finish(program);
  return program;
}

}  // namespace einloom::detail::ragged
