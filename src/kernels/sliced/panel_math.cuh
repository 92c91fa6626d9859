// The two engines that multiply panels. Tensor cores round their sums toward zero, so those sums
// are kept short, and added up by the FP32 units.
#pragma once

#include "kernels/common/fragments.cuh"
#include "kernels/common/warpgroup_steps.cuh"
#include "kernels/sliced/layout.hpp"

namespace einloom::kernels {

template <Slicing How>
constexpr auto slice_of() {
  if constexpr (How == Slicing::Residues) {
    return Byte{};
  } else if constexpr (How == Slicing::Magnitudes) {
    return Quarter{};
  } else if constexpr (How == Slicing::Tf32) {
    return Tf32{};
  } else {
    return Element < How == Slicing::BFloatTriple ? ElementType::BF16 : ElementType::F16 > {};
  }
}

template <Slicing How>
constexpr auto panel_sum_of() {
  if constexpr (How == Slicing::Residues) {
    return u32{};
  } else {
    return float{};
  }
}

// The magic number may make the quotient one too large.
EINLOOM_DEVICE u32 reduce(u32 sum, const Modulus& modulus) {
  const u32 rest = sum - ptx::multiply_high(sum, modulus.magic) * modulus.value;
  return rest < rest + modulus.value ? rest : rest + modulus.value;
}

template <SlicedVariant V>
class PanelMath {
 public:
  static constexpr u32 kFragments = V.shape.fragments_m * V.shape.fragments_n;
  using Sum = decltype(panel_sum_of<V.slicing>());
  using PanelSums = Sum[kFragments][4];

  // Residues come out reduced.
  static EINLOOM_DEVICE void accumulate(const ProductLayout& layout, MathThread<V.shape> thread,
                                        Pipeline& pipeline, u32 steps, u32 plane, PanelSums& sums) {
    if constexpr (V.slicing == Slicing::WideHalfPair) {
      return add_wide(layout, thread, pipeline, steps, sums);
    }
    EINLOOM_NO_UNROLL
    while (steps != 0) {
      const u32 segment = steps < layout.segment_steps ? steps : layout.segment_steps;
      steps -= segment;
      if constexpr (V.kernel == SlicedKernel::PanelMma) {
        add_by_warps(thread, pipeline, segment, sums);
      } else if constexpr (has_outer_sums(V)) {
        PanelSums inner;
        add_by_warpgroups(thread, pipeline, segment, false, inner);
        repeat<4 * kFragments>([&](u32 i) { sums[i / 4][i % 4] += inner[i / 4][i % 4]; });
      } else {
        add_by_warpgroups(thread, pipeline, segment, true, sums);
      }
      if constexpr (V.slicing == Slicing::Residues) {
        repeat<4 * kFragments>([&](u32 i) {
          sums[i / 4][i % 4] =
              reduce(sums[i / 4][i % 4], layout.moduli[plane >> layout.is_complex]);
        });
      }
    }
  }

 private:
  using Slice = decltype(slice_of<V.slicing>());
  static constexpr u32 kProducts = products_per_line(V.slicing);
  static constexpr u32 kColumnsOffset = V.shape.rows() * kSwizzleLineBytes;

  // Calls start(number, A's descriptor, B's) for each product of the current stage.
  template <class Start>
  static EINLOOM_DEVICE void issue(MathThread<V.shape> thread, const Pipeline& pipeline,
                                   Start start) {
    const u32 stage = ptx::shared_address(pipeline.stage());
    const u64 a = swizzled_descriptor(stage + thread.warp / 4 * kSwizzleBlockBytes);
    const u64 b = swizzled_descriptor(stage + kColumnsOffset);
    ptx::wgmma_fence();
    repeat<kProducts>([&](u32 i) {
      start(i, a + slot_of(V.slicing, kA, i) * kSlotBytes / 16,
            b + slot_of(V.slicing, kB, i) * kSlotBytes / 16);
    });
  }

  static EINLOOM_DEVICE void add_by_warpgroups(MathThread<V.shape> thread, Pipeline& pipeline,
                                               u32 steps, bool keeps, PanelSums& sums) {
    const auto pin = [&] { repeat<4 * kFragments>([&](u32 i) { ptx::pin(sums[i / 4][i % 4]); }); };
    run_warpgroup_steps(pipeline, steps, pin, [&](u32 step) {
      issue(thread, pipeline, [&](u32 i, u64 a, u64 b) {
        ptx::wgmma_lines(sums, a, b, keeps || step != 0 || i != 0, Slice{});
      });
    });
  }

  // The small products have sums of their own, which are too small for truncation to matter soon.
  static EINLOOM_DEVICE void add_wide(const ProductLayout& layout, MathThread<V.shape> thread,
                                      Pipeline& pipeline, u32 steps, PanelSums& sums) {
    constexpr u32 kSmallProducts = 4;
    constexpr u32 kStepsOfSmallSums = 128;
    PanelSums large;
    PanelSums small;
    const auto pin = [&] {
      repeat<4 * kFragments>([&](u32 i) {
        ptx::pin(large[i / 4][i % 4]);
        ptx::pin(small[i / 4][i % 4]);
      });
    };
    EINLOOM_NO_UNROLL
    for (u32 done = 0; done < steps;) {
      const u32 segment = steps - done < layout.segment_steps ? steps - done : layout.segment_steps;
      run_warpgroup_steps(pipeline, segment, pin, [&](u32 step) {
        issue(thread, pipeline, [&](u32 i, u64 a, u64 b) {
          if (i < kSmallProducts) {
            ptx::wgmma_lines(small, a, b, (done + step) % kStepsOfSmallSums != 0 || i != 0,
                             Slice{});
          } else {
            ptx::wgmma_lines(large, a, b, step != 0 || i != kSmallProducts, Slice{});
          }
        });
      });
      done += segment;
      repeat<4 * kFragments>([&](u32 i) { sums[i / 4][i % 4] += large[i / 4][i % 4]; });
      if (done % kStepsOfSmallSums == 0 || done == steps) {
        repeat<4 * kFragments>([&](u32 i) {
          sums[i / 4][i % 4] = ptx::fma(small[i / 4][i % 4], 1 / kWideFactor, sums[i / 4][i % 4]);
        });
      }
    }
  }

  static EINLOOM_DEVICE void add_by_warps(MathThread<V.shape> thread, Pipeline& pipeline, u32 steps,
                                          PanelSums& sums) {
    EINLOOM_NO_UNROLL
    for (u32 step = 0; step < steps; ++step) {
      pipeline.wait_until_filled();
      thread = thread.recomputed();
      const u32 lane = thread.lane;
      const auto load = [&](u32(&out)[4], u32 line, u32 piece) {
        ptx::load_matrices<false>(
            out, pipeline.stage() + (line * kSwizzleLineBytes + (piece ^ lane % 8) * 16));
      };
      u32 a[V.shape.fragments_m][4][4];
      repeat<4 * V.shape.fragments_m>([&](u32 i) {
        if (V.slicing != Slicing::BFloatTriple || i % 4 != 3) {
          load(a[i / 4][i % 4], thread.first_row(i / 4) + lane % 16, i % 4 * 2 + lane / 16);
        }
      });
      repeat<V.shape.fragments_n>([&](u32 j) {
        u32 b[2][4];
        repeat<2>([&](u32 half) {
          load(b[half], V.shape.rows() + thread.first_column(j) + lane % 8, 4 * half + lane / 8);
        });
        repeat<V.shape.fragments_m>([&](u32 i) {
          Sum inner[4] = {};
          repeat<kProducts>([&](u32 product) {
            const u64 slot = slot_of(V.slicing, kB, product);
            ptx::mma(inner, a[i][slot_of(V.slicing, kA, product)],
                     {b[slot / 2][slot % 2 * 2], b[slot / 2][slot % 2 * 2 + 1]}, Slice{});
          });
          repeat<4>([&](u32 e) { sums[i * V.shape.fragments_n + j][e] += inner[e]; });
        });
      });
      pipeline.release(pipeline.slot());
      pipeline.advance();
    }
  }
};

}  // namespace einloom::kernels
