// The sums that one warp keeps, in the layout of mma.sync.
#pragma once

#include "kernels/common/fp64_products.cuh"
#include "kernels/ragged/tile_walk.cuh"

namespace einloom::kernels {

// One input of a warp's tile, in bytes of shared memory.
struct Panel {
  u32 first;
  u32 free_pitch;
  u32 depth_pitch;
  u32 count;  // of the rows or columns that are wanted; the others may hold anything
  bool conjugates;
};

template <RaggedVariant V>
class WarpTile {
 public:
  using T = Element<V.type>;
  using Sum = WithPrecision<T, double>;

  static constexpr u32 kFragmentsM = V.fragments_m();
  static constexpr u32 kFragmentsN = kRaggedWarpColumns / 8;

  // `depth` is a multiple of the depth unit.
  EINLOOM_DEVICE void multiply(const Panel& rows, const Panel& columns, u32 depth) {
    if constexpr (!V.uses_tensor_cores) {
      multiply_plainly(rows, columns, depth);
    } else if (rows.count > V.warp_rows() - 16 && columns.count > kRaggedWarpColumns - 8) {
      multiply_fragments<true>(rows, columns, depth);
    } else {
      multiply_fragments<false>(rows, columns, depth);
    }
  }

  // Calls visit(row, column, two sums) for this lane's neighbours among some rows, which start at a
  // multiple of 8.
  template <class Visit>
  EINLOOM_DEVICE void for_each_pair(u32 first_row, u32 rows, Visit visit) const {
    repeat<2 * kFragmentsM>([&](u32 i) {
      if (8 * i - first_row < rows) {
        repeat<kFragmentsN>([&](u32 j) {
          const Kept* pair = &sums_[i / 2][j][i % 2 * 2];
          visit(8 * i + group(), 8 * j + 2 * member(), convert<T>(pair[0]), convert<T>(pair[1]));
        });
      }
    });
  }

 private:
  using Kept = WithPrecision<T, Element<V.uses_tensor_cores ? ElementType::F64 : ElementType::F32>>;

  EINLOOM_DEVICE static u32 group() { return ptx::thread_index() % kWarpSize / 4; }
  EINLOOM_DEVICE static u32 member() { return ptx::thread_index() % 4; }

  template <bool IsWhole>
  EINLOOM_DEVICE void multiply_fragments(const Panel& rows, const Panel& columns, u32 depth) {
    constexpr u32 kSlices = V.depth_unit() / 4;
    const auto own_start = [](const Panel& panel) {
      return panel.first + (group() * panel.free_pitch + member() * panel.depth_pitch);
    };
    const auto read = [](const Panel& panel, u32 start, u32 octet, u32 slice) {
      return conjugate_if(panel.conjugates,
                          convert<Sum>(in_shared<T>(start + 8 * octet * panel.free_pitch +
                                                    4 * slice * panel.depth_pitch)));
    };
    u32 a = own_start(rows);
    u32 b = own_start(columns);
    EINLOOM_NO_UNROLL
    for (u32 done = 0; done < depth; done += V.depth_unit()) {
      Sum right[kFragmentsN][kSlices];
      repeat<kFragmentsN>([&](u32 j) {
        repeat<kSlices>([&](u32 s) {
          right[j][s] = IsWhole || 8 * j < columns.count ? read(columns, b, j, s) : Sum{};
        });
      });
      repeat<kFragmentsM>([&](u32 i) {
        if (IsWhole || 16 * i < rows.count) {
          Sum left[kSlices][2];
          repeat<2 * kSlices>(
              [&](u32 e) { left[e / 2][e % 2] = read(rows, a, 2 * i + e % 2, e / 2); });
          repeat<kFragmentsN>([&](u32 j) {
            if (IsWhole || 8 * j < columns.count) {
              add_fp64_products(sums_[i][j], left, right[j]);
            }
          });
        }
      });
      a += V.depth_unit() * rows.depth_pitch;
      b += V.depth_unit() * columns.depth_pitch;
    }
  }

  EINLOOM_DEVICE void multiply_plainly(const Panel& rows, const Panel& columns, u32 depth) {
    const auto read = [](const Panel& panel, u32 index, u32 k) {
      return conjugate_if(
          panel.conjugates,
          index < panel.count
              ? in_shared<T>(panel.first + index * panel.free_pitch + k * panel.depth_pitch)
              : T{});
    };
    EINLOOM_NO_UNROLL
    for (u32 k = 0; k < depth; ++k) {
      T right[2 * kFragmentsN];
      repeat<2 * kFragmentsN>(
          [&](u32 j) { right[j] = read(columns, j / 2 * 8 + 2 * member() + j % 2, k); });
      repeat<2 * kFragmentsM>([&](u32 i) {
        const T left = read(rows, 8 * i + group(), k);
        repeat<2 * kFragmentsN>([&](u32 j) {
          T& sum = sums_[i / 2][j / 2][i % 2 * 2 + j % 2];
          sum = multiply_add(left, right[j], sum);
        });
      });
    }
  }

  Kept sums_[kFragmentsM][kFragmentsN][4] = {};
};

}  // namespace einloom::kernels
