// The boxes that one block of a stream kernel takes, one per turn. A JIT block has one tile of D.
// A built-in block takes many, to pay for its set-up once, and keeps the corners of the coming
// turns in shared memory, so that each is worked out by one thread and not by all.
#pragma once

#include "kernels/box/box_walk.cuh"

namespace einloom::kernels {

template <bool Persistent>
class BoxSequence {
 public:
  EINLOOM_DEVICE BoxSequence(const BoxLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments), tile_(ptx::block_index()) {
    if (layout.split_bytes != 0) {
      const Division<u32> division = divide(tile_, layout.tiles);
      tile_ = division.remainder;
      split_ = division.quotient;
    }
    const u32 left = layout.steps - split_ * layout.steps_per_split;
    turns_ = steps_ = layout.steps_per_split == 1 || layout.steps_per_split < left
                          ? layout.steps_per_split
                          : left;
    if (Persistent && layout.split_bytes == 0) {
      turns_ *= (static_cast<u32>(layout.tiles.value) - 1 - tile_) / ptx::block_count() + 1;
    }
  }

  EINLOOM_DEVICE u32 steps() const { return steps_; }  // per tile
  EINLOOM_DEVICE u32 turns() const { return turns_; }

  EINLOOM_DEVICE Corner first_tile() const { return tile_at(tile_); }

  // Call before the barrier that precedes a turn's first corner().
  EINLOOM_DEVICE void prepare(u32 turn) const {
    static_assert(kKeptCorners >= kBatch + kBoxStages && sizeof(Corner) == kCornerBytes);
    if (!Persistent || turn % kBatch != 0) {
      return;
    }
    const u32 own = turn + ptx::thread_index();
    if (ptx::thread_index() < kBatch && own < turns_) {
      kept(own) = at_step(tile_at(tile_ + own / steps_ * ptx::block_count()), own % steps_);
    }
  }

  EINLOOM_DEVICE Corner corner(u32 turn) const {
    return Persistent ? kept(turn) : at_step(first_tile(), turn);
  }

 private:
  static constexpr u32 kBatch = kKeptCorners / 2;

  EINLOOM_DEVICE Corner& kept(u32 turn) const {
    return shared_at<Corner>(layout_.corners_offset + turn % kKeptCorners * kCornerBytes);
  }

  EINLOOM_DEVICE Corner tile_at(u32 tile) const {
    Corner corner = tile_corner(layout_, arguments_, tile);
    corner.address[kD] += layout_.split_bytes * split_;
    return corner;
  }

  EINLOOM_DEVICE Corner at_step(const Corner& tile, u32 step) const {
    return moved(layout_, tile, layout_.tile_modes, layout_.step_modes,
                 split_ * layout_.steps_per_split + step);
  }

  const BoxLayout& layout_;
  const Arguments& arguments_;
  u32 tile_;
  u32 split_ = 0;
  u32 steps_;
  u32 turns_;
};

}  // namespace einloom::kernels
