// The engines other than Hopper's: each warp multiplies its part of a stage by itself.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/common/fp64_products.cuh"
#include "kernels/tile/line_transpose.cuh"
#include "kernels/tile/operands.cuh"
#include "kernels/tile/sums.cuh"

namespace einloom::kernels {

// The slices that a product takes at a time: as many as the registers and one instruction hold. Two
// complex factors make two real terms of each.
constexpr u32 fp64_slices_at_once(const TileVariant& variant) {
  const TileShape& shape = variant.shape;
  const u32 row_parts = is_complex(variant.a) ? 2 : 1;
  const u32 column_parts = is_complex(variant.b) ? 2 : 1;
  const u32 sums = 8 * row_parts * shape.fragments_m * shape.fragments_n;
  // Margins that were set by ptxas's spill reports.
  const u32 jit_addressing = column_parts == 2 && shape.store_warps == 0 ? 8 : 24;
  const u32 addressing = kSpecialized ? jit_addressing : 44;
  const u32 per_slice = 4 * column_parts * (row_parts * shape.fragments_m + 1);
  u32 slices = ptx::kHasDeepFp64 ? 4 / column_parts : 1;
  while (slices > 1 && sums + addressing + slices * per_slice > shape.math_registers()) {
    slices /= 2;
  }
  return slices;
}

// An operand's tile for one step.
template <class T, bool KMajor, u32 Capacity>
class TileView {
 public:
  EINLOOM_DEVICE TileView(const OperandLayout& operand, const char* tile)
      : operand_(operand), tile_(tile) {}

  static constexpr bool kKMajor = KMajor;

  // `free` and `k` are common to the warp. A line's number modulo 8 is all in the lane's part.
  EINLOOM_DEVICE const char* at(u32 free, u32 lane_free, u32 k, u32 lane_k) const {
    constexpr u32 kBytes = sizeof(T);
    const u32 lane_line = KMajor ? lane_free : lane_k;
    const u32 along = (KMajor ? k : free) * kBytes;
    u32 lane_along = along % 32 + (KMajor ? lane_k : lane_free) * kBytes;
    if constexpr (swaps_halves(kBytes, KMajor)) {
      lane_along ^= half_swap(lane_line);
    }
    const u32 line_bytes =
        KMajor ? operand_.line_bytes : padded_line_bytes(Capacity, kBytes, false);
    return tile_ + static_cast<int>(lane_line * line_bytes + lane_along) +
           static_cast<int>((KMajor ? free : k) * line_bytes + along / 32 * 32);
  }

  template <class Real>
  EINLOOM_DEVICE WithPrecision<T, Real> load(u32 free, u32 lane_free, u32 k, u32 lane_k) const {
    const T value = *reinterpret_cast<const T*>(at(free, lane_free, k, lane_k));
    return convert<WithPrecision<T, Real>>(conjugate_if(operand_.conjugate != 0, value));
  }

 private:
  const OperandLayout& operand_;
  const char* tile_;
};

template <TileVariant V, bool AKMajor, bool BKMajor>
class WarpMath {
 public:
  static EINLOOM_DEVICE void accumulate(const LayoutView& layout, MathThread<V.shape> thread,
                                        Pipeline& pipeline, u32 steps, Sums<V>& sums) {
    EINLOOM_NO_UNROLL
    for (u32 step = 0; step < steps; ++step) {
      pipeline.wait_until_filled();
      if constexpr (V.engine == Engine::HalfMma && (AKMajor || BKMajor)) {
        if (has_transposed_lines(layout)) {
          transpose_lines<V>(layout, thread, pipeline);
        }
      }
      const ViewA a(layout.operands[kA], tile_of(pipeline, layout.operands[kA], step));
      const ViewB b(layout.operands[kB], tile_of(pipeline, layout.operands[kB], step));
      u32 k = 0;
      if constexpr (V.engine == Engine::Fp64Mma) {
        multiply_fp64_groups<fp64_group()>(layout, a, b, k, thread, sums);
      }
      EINLOOM_UNROLL_LAYOUT
      for (; k < layout.depth.positions; k += kSlice) {
        multiply_slice(a, b, k, thread, sums);
      }
      pipeline.release(pipeline.slot());
      pipeline.advance();
    }
  }

 private:
  using ViewA = TileView<Element<V.a>, AKMajor, V.shape.rows()>;
  using ViewB = TileView<Element<V.b>, BKMajor, V.shape.columns()>;
  using Thread = MathThread<V.shape>;
  static constexpr u32 kFragmentsM = V.shape.fragments_m;
  static constexpr u32 kFragmentsN = V.shape.fragments_n;
  static constexpr u32 kSlice = V.engine == Engine::HalfMma ? 16 : 4;

  static EINLOOM_DEVICE void multiply_slice(const ViewA& a, const ViewB& b, u32 k, Thread thread,
                                            Sums<V>& sums) {
    if constexpr (V.engine == Engine::HalfMma) {
      half_mma(a, b, k, thread, sums);
    } else if constexpr (V.engine == Engine::Fp64Mma) {
      fp64_mma<1>(a, b, k, thread, sums);
    } else {
      repeat<kSlice>([&](u32 i) { fma(a, b, k + i, thread, sums); });
    }
  }

  // The lane names a line of the 8 x 8 matrix that starts at (free + lane_free, k + lane_k).
  template <class View, u32 Count>
  static EINLOOM_DEVICE void load_matrices(const View& view, u32 free, u32 lane_free, u32 k,
                                           u32 lane_k, u32 lane, u32 (&out)[Count]) {
    if constexpr (View::kKMajor) {
      ptx::load_matrices<false>(out, view.at(free, lane_free + lane % 8, k, lane_k));
    } else {
      ptx::load_matrices<true>(out, view.at(free, lane_free, k, lane_k + lane % 8));
    }
  }

  static EINLOOM_DEVICE void half_mma(const ViewA& a, const ViewB& b, u32 k, Thread thread,
                                      Sums<V>& sums) {
    const u32 odd_matrix = thread.lane / 8 % 2 * 8;
    const u32 upper_matrices = thread.lane / 16 * 8;
    u32 a_parts[kFragmentsM][4];
    repeat<kFragmentsM>([&](u32 i) {
      load_matrices(a, thread.first_row(i), odd_matrix, k, upper_matrices, thread.lane, a_parts[i]);
    });
    const auto multiply = [&](u32 j, const u32(&b_part)[2]) {
      repeat<kFragmentsM>([&](u32 i) { ptx::mma(sums[i][j], a_parts[i], b_part, Element<V.a>{}); });
    };
    repeat<kFragmentsN / 2>([&](u32 pair) {
      u32 parts[4];
      load_matrices(b, thread.first_column(2 * pair), upper_matrices, k, odd_matrix, thread.lane,
                    parts);
      multiply(2 * pair, {parts[0], parts[1]});
      multiply(2 * pair + 1, {parts[2], parts[3]});
    });
    if constexpr (kFragmentsN % 2 != 0) {
      u32 part[2];
      load_matrices(b, thread.first_column(kFragmentsN - 1), 0, k, odd_matrix, thread.lane, part);
      multiply(kFragmentsN - 1, part);
    }
  }

  template <class Real>
  static EINLOOM_DEVICE SumOf<V> load_row(const ViewA& a, Thread thread, u32 fragment, u32 half,
                                          u32 k, u32 lane_k) {
    return a.template load<Real>(thread.first_row(fragment) + half * 8, thread.group(), k, lane_k);
  }

  static constexpr u32 kMostSlices = fp64_slices_at_once(V);

  // The slices of one turn of the loop. A built-in kernel takes several instructions' worth, so
  // that their loads run ahead.
  static constexpr u32 fp64_group() {
    // Operands that are widened take more registers than the tightest shape has left.
    constexpr bool kTight = V.a == ElementType::F32 && V.shape.blocks_per_sm > 1 &&
                            V.shape.fragments_m * V.shape.fragments_n > 12;
    return kSpecialized || is_complex(V.a) ? kMostSlices : (kTight ? 2 : 4);
  }

  template <u32 Group>
  static EINLOOM_DEVICE void multiply_fp64_groups(const LayoutView& layout, const ViewA& a,
                                                  const ViewB& b, u32& k, Thread thread,
                                                  Sums<V>& sums) {
    if constexpr (Group > 1) {
      constexpr u32 kSlices = Group < kMostSlices ? Group : kMostSlices;
      EINLOOM_UNROLL_LAYOUT
      for (; k + Group * kSlice <= layout.depth.positions; k += Group * kSlice) {
        repeat<Group / kSlices>(
            [&](u32 i) { fp64_mma<kSlices>(a, b, k + i * kSlices * kSlice, thread, sums); });
      }
      if constexpr (kSpecialized) {
        multiply_fp64_groups<Group / 2>(layout, a, b, k, thread, sums);
      }
    }
  }

  template <u32 Slices>
  static EINLOOM_DEVICE void fp64_mma(const ViewA& a, const ViewB& b, u32 k, Thread thread,
                                      Sums<V>& sums) {
    SumOf<V> rows[kFragmentsM][Slices][2];
    repeat<kFragmentsM>([&](u32 i) {
      repeat<2 * Slices>([&](u32 e) {
        rows[i][e / 2][e % 2] =
            load_row<double>(a, thread, i, e % 2, k + e / 2 * kSlice, thread.member());
      });
    });
    repeat<kFragmentsN>([&](u32 j) {
      WithPrecision<Element<V.b>, double> column[Slices];
      repeat<Slices>([&](u32 s) {
        column[s] = b.template load<double>(thread.first_column(j), thread.group(), k + s * kSlice,
                                            thread.member());
      });
      repeat<kFragmentsM>([&](u32 i) { add_fp64_products(sums[i][j], rows[i], column); });
    });
  }

  static EINLOOM_DEVICE void fma(const ViewA& a, const ViewB& b, u32 k, Thread thread,
                                 Sums<V>& sums) {
    using Real = RealOf<SumOf<V>>;
    // The lines of a 16-bit tile swap halves by their number.
    const u32 lane_k = bytes_of(V.a) == 2 ? k % 8 : 0;
    SumOf<V> rows[kFragmentsM][2];
    repeat<2 * kFragmentsM>([&](u32 m) {
      rows[m / 2][m % 2] = load_row<Real>(a, thread, m / 2, m % 2, k - lane_k, lane_k);
    });
    repeat<2 * kFragmentsN>([&](u32 n) {
      const auto column = b.template load<Real>(thread.first_column(n / 2),
                                                2 * thread.member() + n % 2, k - lane_k, lane_k);
      repeat<2 * kFragmentsM>([&](u32 m) {
        SumOf<V>& sum = sums[m / 2][n / 2][m % 2 * 2 + n % 2];
        sum = multiply_add(rows[m / 2][m % 2], column, sum);
      });
    });
  }
};

}  // namespace einloom::kernels
