// Takes a warp's sums to D, or to the workspace if the sum is split.
#pragma once

#include "kernels/ragged/block_state.cuh"

namespace einloom::kernels {

template <RaggedVariant V>
class RaggedWriter {
 public:
  EINLOOM_DEVICE explicit RaggedWriter(const RaggedBlock<V>& block) : block_(block) {}

  EINLOOM_DEVICE void write(const WarpTile<V>& sums, WarpCorner corner) const {
    if (block_.is_inside(corner)) {
      block_.group.is_split != 0 ? write_partials(sums, corner) : write_results(sums, corner);
    }
  }

 private:
  using T = Element<V.type>;

  EINLOOM_DEVICE void write_partials(const WarpTile<V>& sums, WarpCorner corner) const {
    const u32 rows = block_.tile.count[kRaggedRows] - corner.row;
    const u32 columns = block_.tile.count[kRaggedColumns] - corner.column;
    const u32 pitch = block_.group.axes[kRaggedColumns].extent;
    const u32 first = block_.group.first_partial + block_.tile.first[kRaggedColumns] +
                      corner.column +
                      (block_.tile.plane * block_.group.axes[kRaggedRows].extent +
                       block_.tile.first[kRaggedRows] + corner.row) *
                          pitch;
    sums.for_each_pair(0, rows, [&](u32 row, u32 column, T left, T right) {
      const i64 address =
          element_address<T>(block_.arguments.partials, first + row * pitch + column);
      ptx::store_global_if(row < rows && column < columns, address, left);
      ptx::store_global_if(row < rows && column + 1 < columns, element_address<T>(address, 1),
                           right);
    });
  }

  // Through shared memory, so that the lanes follow D. C comes the same way, all at once.
  EINLOOM_DEVICE void write_results(const WarpTile<V>& sums, WarpCorner corner) const {
    constexpr u32 kPitch = kRaggedStagingPitch * sizeof(T);
    const Sheet& sheet = block_.group.sheets[2];
    const Scaling<T> scaling(block_.arguments.scalars);
    const u32 rows = least(block_.tile.count[kRaggedRows] - corner.row, V.warp_rows());
    EINLOOM_NO_UNROLL
    for (u32 first = 0; first < rows; first += block_.group.staged_rows) {
      const u32 staged =
          block_.shared + sheet.tile + block_.warp() * block_.group.staged_rows * kPitch;
      const u32 count = least(rows - first, block_.group.staged_rows);
      const auto for_each_run = [&](TensorIndex tensor, auto visit) {
        const Stretch across = {
            block_.shared + block_.group.spots[kRaggedColumns] + corner.column * u32{sizeof(Spot)},
            least(block_.tile.count[kRaggedColumns] - corner.column, kRaggedWarpColumns)};
        const Stretch along = {block_.shared + block_.group.spots[kRaggedRows] +
                                   (corner.row + first) * u32{sizeof(Spot)},
                               count};
        TileWalk<T>(block_.shared, sheet, block_.arguments.tensors[tensor], tensor == kC)
            .for_each_run(staged, across, along, 0, visit);
      };
      const auto stage = [&](auto result) {
        struct alignas(sizeof(T) < 16 ? 2 * sizeof(T) : 16) Pair {
          T left;
          T right;
        };
        sums.for_each_pair(first, count, [&](u32 row, u32 column, T left, T right) {
          Pair& pair = in_shared<Pair>(staged + (row - first) * kPitch + column * sizeof(T));
          pair = {result(scaling.scale(left), pair.left), result(scaling.scale(right), pair.right)};
        });
      };
      if (scaling.reads_c()) {
        for_each_run(kC, [](const Run& run) { load_run<T, 1>(run); });
        ptx::wait_for_copies();
        ptx::sync_warp();
        stage([&](T scaled, const T& c) { return scaling.add_c(c, scaled); });
      } else {
        stage([](T scaled, const T& /*c*/) { return scaled; });
      }
      ptx::sync_warp();
      for_each_run(kD,
                   [](const Run& run) { store_run<T, V.is_large && sizeof(T) < 16 ? 8 : 4>(run); });
      ptx::sync_warp();
    }
  }

  RaggedBlock<V> block_;
};

}  // namespace einloom::kernels
