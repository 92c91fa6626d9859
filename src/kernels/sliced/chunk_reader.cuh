// Reads an input of any layout for the survey and the slice kernel, a chunk at a time.
#pragma once

#include "kernels/common/fragments.cuh"
#include "kernels/common/indexing.cuh"
#include "kernels/common/pipeline.cuh"
#include "kernels/sliced/layout.hpp"

namespace einloom::kernels {

template <class Real>
class ChunkReader {
 public:
  EINLOOM_DEVICE ChunkReader(const SliceLayout& layout, const Arguments& arguments, u32 block)
      : layout_(layout),
        which_(block < layout.inputs[kA].blocks ? kA : kB),
        place_(divide(which_ == kA ? block : block - layout.inputs[kA].blocks, input().row_tiles)) {
    const u32 own = first_row() + row();
    base_ = has_row(own) ? axis_offsets(layout, input().rows, own, which_, which_).first +
                               arguments.address[which_]
                         : kOutside;
  }

  EINLOOM_DEVICE u32 which() const { return which_; }
  EINLOOM_DEVICE const SlicedInput& input() const { return layout_.inputs[which_]; }
  EINLOOM_DEVICE u32 part() const { return place_.quotient; }
  EINLOOM_DEVICE u32 first_row() const { return place_.remainder * kChunkRows; }
  EINLOOM_DEVICE bool has_row(u32 index) const { return index < input().rows.extent; }

  // The thread's row in the chunk, and its number among the threads of that row.
  EINLOOM_DEVICE u32 row() const {
    return follows_rows() ? ptx::thread_index() % kChunkRows : ptx::thread_index() / kLineOwners;
  }
  EINLOOM_DEVICE u32 member() const {
    return follows_rows() ? ptx::thread_index() / kChunkRows : ptx::thread_index() % kLineOwners;
  }

  // Where the thread's value lies in the chunk. Imaginary parts take the second half.
  EINLOOM_DEVICE u32 position(u32 value) const {
    const bool outer = input().order == ReadOrder::OuterDepth;
    return value / 8 * kDepthBox + (outer ? 8 * member() + value % 8 : member() + value % 8 * 8);
  }

  // Calls use(chunk, values) for those chunks of the block's part that `stride` divides, while the
  // next one is loading. Padding reads as zeros.
  template <class Use>
  EINLOOM_DEVICE void for_each_chunk(u32 stride, Use use) const {
    const u32 first = part() * input().chunks_per_part;
    const u32 end = first + input().chunks_per_part < layout_.chunks
                        ? first + input().chunks_per_part
                        : layout_.chunks;
    u32 chunk = stride == 1 ? first : (first + stride - 1) / stride * stride;
    Real next[kOwnedValues] = {};
    start_reading(chunk, chunk < end, 0, next);
    EINLOOM_NO_UNROLL
    for (u32 turn = 1; chunk < end; chunk += stride, ++turn) {
      Real values[kOwnedValues];
      repeat<kOwnedValues>([&](u32 i) { values[i] = next[i]; });
      start_reading(chunk + stride, chunk + stride < end, turn, next);
      use(chunk, values);
    }
  }

 private:
  static constexpr u32 kHalf = kOwnedValues / 2;

  EINLOOM_DEVICE bool follows_rows() const { return input().order == ReadOrder::Rows; }

  template <class T>
  EINLOOM_DEVICE T load(const i64* table, u32 value) const {
    return ptx::load_global_or_zero<T>(base_ + table[position(value)]);
  }

  EINLOOM_DEVICE void start_reading(u32 chunk, bool exists, u32 turn,
                                    Real (&values)[kOwnedValues]) const {
    i64* table = shared_at<i64>(turn % 2 * kReaderBytes / 2);
    const u32 boxes = layout_.is_complex != 0 ? 1 : 2;
    if (const u32 entry = ptx::thread_index(); exists && entry < boxes * kDepthBox) {
      table[entry] = side_offsets(layout_, layout_.depth, chunk * boxes + entry / kDepthBox,
                                  entry % kDepthBox, which_, which_)
                         .first;
    }
    ptx::sync_block();
    if (exists) {
      read(table, values);
    }
  }

  EINLOOM_DEVICE void read(const i64* table, Real (&values)[kOwnedValues]) const {
    if (input().is_complex != 0) {
      repeat<kHalf>([&](u32 i) {
        const auto value = load<Complex<Real>>(table, i);
        values[i] = value.re;
        values[kHalf + i] = value.im;
      });
      return;
    }
    repeat<kHalf>([&](u32 i) { values[i] = load<Real>(table, i); });
    if (layout_.is_complex == 0) {
      repeat<kHalf>([&](u32 i) { values[kHalf + i] = load<Real>(table, kHalf + i); });
    }
  }

  const SliceLayout& layout_;
  u32 which_;
  Division<u32> place_;
  i64 base_;
};

}  // namespace einloom::kernels
