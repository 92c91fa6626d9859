// Moves boxes between global and shared memory.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/fused/tables.cuh"

#ifdef __CUDACC_RTC__
#include "kernels/ptx/copy_if.cuh"
#endif

namespace einloom::kernels {

constexpr u32 kCutBatch = 3;

struct FusedItem {
  u32 box;  // of the result
  u32 chunk;
};

struct BoxCorner {
  i64 address;
  u32 edge;
};

EINLOOM_DEVICE BoxCorner corner_of(const FusedLayout& layout, const FusedCopy& copy, i64 address,
                                   const FusedItem& item) {
  BoxCorner corner{address + copy.origin, 0};
  u32 index = item.box;
  // A few at a time, so that a built-in kernel waits only once for their fields.
  EINLOOM_UNROLL_LAYOUT
  for (u32 first = 0; first < copy.strides; first += kCutBatch) {
    repeat<kCutBatch>([&](u32 next) {
      const bool exists = first + next < copy.strides;
      const u32 i = exists ? first + next : first;
      const FusedCut& cut = layout.cuts[i];
      const auto [quotient, digit] =
          divide(i == layout.result_cuts ? item.chunk : index, cut.count);
      corner.address += (exists ? digit : 0) * layout.cut_strides[copy.first_stride + i];
      corner.edge += exists && digit + 1 == static_cast<u32>(cut.count.value) ? cut.edge : 0;
      index = quotient;
    });
  }
  return corner;
}

// In bytes, from the corner and from the place.
struct VectorMove {
  i64 global;
  u32 shared;
  bool exists;
};

using VectorMoves = VectorMove[kCopyBatch];

// Calls move() for a few vectors at a time, with no branch between them, so that they overlap.
template <class T, class Move>
EINLOOM_DEVICE void for_each_batch(const FusedLayout& layout, const FusedCopy& copy, u32 edge,
                                   u32 thread, u32 threads, Move move) {
  constexpr u32 kBytes = sizeof(T);
  FusedEntry steps[kCopyBatch];
  repeat<kCopyBatch>([&](u32 i) {
    steps[i] = {kept(copy.steps[i].low), kept(copy.steps[i].high)};
  });
  const u32 repeats = kept(copy.repeats);
  const FusedWalk slots = kept(copy.slots);
  EINLOOM_NO_UNROLL
  for (u32 slot = thread; slot < slots.count; slot += threads) {
    FusedEntry entry = entry_at(slots, slot) + FusedEntry{0, edge};
    EINLOOM_UNROLL_LAYOUT
    for (u32 first = 0; first < repeats; first += kCopyBatch) {
      VectorMoves moves;
      repeat<kCopyBatch>([&](u32 i) {
        moves[i] = {i64{static_cast<int>(entry.low)} * kBytes, lower_half(entry.high) * kBytes,
                    (entry.high & layout.guard_mask) == 0 && (i == 0 || first + i < repeats)};
        entry = entry + steps[i];
      });
      move(moves);
    }
  }
}

// What lies past a tensor's edge is left as it is. It reaches only results that are not stored.
template <class T>
EINLOOM_DEVICE void load_box(const FusedLayout& layout, const FusedCopy& copy,
                             const BoxCorner& corner, u32 buffer, u32 thread) {
  const u32 target =
      ptx::shared_address(shared_at<char>(copy.place.offset + buffer * copy.place.buffer_bytes));
  const auto load = [&]<u32 Bytes>(Constant<Bytes>, u32 skipped) {
    const u32 start = ptx::opaque(target + skipped);
    const i64 address = corner.address + skipped;
    for_each_batch<T>(layout, copy, corner.edge, thread, layout.loader_warps * kWarpSize,
                      [&](const VectorMoves& moves) {
                        repeat<kCopyBatch>([&](u32 i) {
                          const auto& [global, shared, exists] = moves[i];
                          if constexpr (Bytes == 16) {
                            ptx::copy_past_l1_if(exists, start + shared, address + global);
                          } else {
                            ptx::copy_through_l1_if<Bytes>(exists, start + shared,
                                                           address + global);
                          }
                        });
                      });
  };
  if (copy.vector_bytes == 16 && (sizeof(T) == 16 || corner.address % 16 == 0)) {
    load(Constant<16>{}, 0);
  } else if (sizeof(T) == 4 && copy.vector_bytes == 8 && corner.address % 8 == 0) {
    load(Constant<8>{}, 0);
  } else if constexpr (sizeof(T) < 16) {
    // A pointer that is unfit for the vectors moves them element by element.
    EINLOOM_NO_UNROLL
    for (u32 skipped = 0; skipped < copy.vector_bytes; skipped += sizeof(T)) {
      load(Constant<sizeof(T)>{}, skipped);
    }
  }
}

// With several splits it writes a partial sum, which the finish kernel scales.
template <class T>
EINLOOM_DEVICE void store_box(const FusedLayout& layout, const Arguments& arguments, u32 box,
                              u32 split, u32 thread) {
  const FusedCopy& copy = layout.store;
  const BoxCorner corner =
      corner_of(layout, copy, arguments.address[kD] + split * layout.split_bytes, {box, 0});
  const Scaling<T> scaling(layout.splits > 1 ? Scalars{1, 0, 0, 0, 0, 0} : arguments.scalars);
  const i64 to_c = arguments.address[kC] - arguments.address[kD];
  with_flag(scaling.reads_c() ? 1 : 0, [&](auto reads_c) {
    for_each_batch<T>(
        layout, copy, corner.edge, thread, layout.math_warps * kWarpSize,
        [&](const VectorMoves& moves) {
          T values[kCopyBatch];
          repeat<kCopyBatch>([&](u32 i) {
            values[i] = scaling.scale(
                *shared_at<T>(copy.place.offset + (moves[i].exists ? moves[i].shared : 0)));
          });
          if constexpr (decltype(reads_c)::kValue != 0) {
            repeat<kCopyBatch>([&](u32 i) {
              const T c = ptx::load_global_or_zero<T>(
                  moves[i].exists ? corner.address + to_c + moves[i].global : kOutside);
              values[i] = scaling.add_c(conjugate_if(layout.conjugate_c != 0, c), values[i]);
            });
          }
          repeat<kCopyBatch>([&](u32 i) {
            ptx::store_global_if(moves[i].exists, corner.address + moves[i].global, values[i]);
          });
        });
  });
}

}  // namespace einloom::kernels
