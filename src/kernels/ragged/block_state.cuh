// What a block of the product kernel keeps in shared memory, and how it finds that.
#pragma once

#include "kernels/ragged/warp_tile.cuh"

namespace einloom::kernels {

// Of a warp's tile within the block's.
struct WarpCorner {
  u32 row;
  u32 column;
};

// Some terms of the sum, and the address of the stage that holds them.
struct RaggedStep {
  u32 first;
  u32 count;
  u32 stage;
};

template <RaggedVariant V>
struct RaggedBlock {
  using T = Element<V.type>;

  const RaggedArguments& arguments;
  u32 shared;
  RaggedTile& tile;
  const RaggedGroup& group;

  // The compiler would read the address of shared memory from a slow register at each use.
  EINLOOM_DEVICE explicit RaggedBlock(const RaggedArguments& given)
      : arguments(given),
        shared(ptx::opaque(ptx::shared_address(ptx::shared_memory()))),
        tile(in_shared<RaggedTile>(shared)),
        group(in_shared<RaggedGroup>(shared + sizeof(RaggedTile))) {}

  // Worked out at each use, since a small block has no register to spare.
  EINLOOM_DEVICE static u32 warp() { return ptx::opaque(ptx::thread_index()) / kWarpSize; }

  EINLOOM_DEVICE static u32 padded(u32 depth) {
    return (depth + V.depth_unit() - 1) / V.depth_unit() * V.depth_unit();
  }

  EINLOOM_DEVICE u64* filled(u32 stage) const { return &tile.barriers[stage]; }
  EINLOOM_DEVICE u64* emptied(u32 stage) const { return &tile.barriers[kRaggedMostStages + stage]; }

  EINLOOM_DEVICE RaggedStep step_at(u32 first, u32 stage) const {
    return {first, least(group.tile[kRaggedDepth], tile.count[kRaggedDepth] - first),
            shared + stage * group.stage_bytes};
  }

  EINLOOM_DEVICE Panel panel(u32 side, u32 stage, u32 first) const {
    const Sheet& sheet = group.sheets[side];
    const bool is_deep = sheet.lane_axis == kRaggedDepth;
    constexpr u32 kBytes = sizeof(T);
    const u32 free_pitch = is_deep ? sheet.walk_pitch : kBytes;
    return {stage + sheet.tile + first * free_pitch, free_pitch,
            is_deep ? kBytes : sheet.walk_pitch, tile.count[side] - first,
            kIsComplex<T> && arguments.tensors[sheet.tensor].conjugates != 0};
  }

  // By that many of the warps' tiles, along the rows of them.
  EINLOOM_DEVICE WarpCorner advanced(WarpCorner corner, u32 parts) const {
    const u32 width = ((tile.count[kRaggedColumns] - 1) | (kRaggedWarpColumns - 1)) + 1;
    EINLOOM_NO_UNROLL
    for (corner.column += parts * kRaggedWarpColumns; corner.column >= width;
         corner.column -= width) {
      corner.row += V.warp_rows();
    }
    return corner;
  }

  EINLOOM_DEVICE bool is_inside(WarpCorner corner) const {
    return corner.row < tile.count[kRaggedRows];
  }

  EINLOOM_DEVICE RaggedPlace locate(u32 item) const {
    RaggedPlace found{};
    const u32 fast = group.fast_axis;
    const u32 line = quotient_of(item, group.tiles[fast]);
    found.plane = quotient_of(line, group.tiles[1 - fast]);
    const u32 along_fast = item - line * group.tiles[fast];
    const u32 along_slow = line - found.plane * group.tiles[1 - fast];
    const u32 split = quotient_of(found.plane, group.batch);
    found.batch = found.plane - split * group.batch;
    repeat<3>([&](u32 axis) {
      const u32 most = axis == kRaggedDepth ? group.split_depth : group.tile[axis];
      found.first[axis] =
          most * (axis == kRaggedDepth ? split : (axis == fast ? along_fast : along_slow));
      found.count[axis] = least(most, group.axes[axis].extent - found.first[axis]);
    });
    found.count[kRaggedDepth] = reads_inputs(arguments.scalars) ? found.count[kRaggedDepth] : 0;
    return found;
  }

  // All threads call it first.
  EINLOOM_DEVICE void prepare() const {
    const u32 thread = ptx::thread_index();
    const Entry entry = find_entry(arguments, ptx::block_index());
    const i64 source = arguments.table + i64{4} * entry.place;
    EINLOOM_NO_UNROLL
    for (u32 done = 16 * thread; done < entry.bytes; done += 16 * V.threads()) {
      ptx::copy_past_l1(ptx::shared_pointer(shared + sizeof(RaggedTile) + done), source + done);
    }
    ptx::wait_for_copies();
    ptx::sync_block();
    RaggedPlace found = locate(ptx::block_index() - entry.first_item);
    found.table = group.is_local != 0 ? reinterpret_cast<i64>(&group) : source;
    if (thread == 0) {
      if constexpr (V.is_large) {
        repeat<kRaggedMostStages>([&](u32 stage) {
          ptx::init_barrier(filled(stage), V.loaders());
          ptx::init_barrier(emptied(stage), V.warps());
        });
      }
      static_cast<RaggedPlace&>(tile) = found;
    }
    const u32 sides = found.count[0] + found.count[1];
    EINLOOM_NO_UNROLL
    for (u32 i = thread; i < sides + least(found.count[kRaggedDepth], V.loaders());
         i += V.threads()) {
      const u32 axis = i < found.count[0] ? 0 : (i < sides ? 1 : 2);
      const u32 own = axis == 0 ? i : i - (axis == 1 ? found.count[0] : sides);
      const u32 first = axis == 0 ? found.first[0] : (axis == 1 ? found.first[1] : found.first[2]);
      in_shared<Spot>(shared + group.spots[axis] + own * sizeof(Spot)) =
          spot_at({found.table}, group.axes[axis], first + own);
    }
    ptx::sync_block();
    ptx::wait_for_earlier_kernels();
    const RaggedTensor* tensors = arguments.tensors;
    if ((tensors[kA].is_scattered | tensors[kB].is_scattered | tensors[kD].is_scattered) != 0 &&
        group.is_local != 0) {
      EINLOOM_NO_UNROLL
      for (u32 i = 0; i < kTensorCount; ++i) {
        const Sheet& sheet = group.sheets[least(i, 2)];
        const RaggedTensor& tensor = tensors[i == 3 ? u32{kC} : sheet.tensor];
        if (tensor.is_scattered != 0 && tensor.address != 0) {
          TileWalk<T>(shared, sheet, tensor, i == 3).keep_pointers(V.threads());
        }
      }
      ptx::sync_block();
    }
  }
};

}  // namespace einloom::kernels
