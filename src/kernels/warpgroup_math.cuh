// The engine of the Hopper family: wgmma reads both operands straight from the swizzled stages.
#pragma once

#include "fragments.cuh"
#include "line_transpose.cuh"
#include "pipeline.cuh"

namespace einloom::kernels {

template <Variant V>
class WarpgroupMath {
 public:
  // A transposition is part of the instruction, and a branch among products in flight would make
  // ptxas serialize them. So each pair of orders has its own loop.
  static EINLOOM_DEVICE void accumulate(const TileLayout& layout, MathThread<V.shape> thread,
                                        Pipeline& pipeline, u32 steps, Sums<V>& sums) {
    const bool a_k_major = layout.operands[kA].k_major != 0;
    const bool b_k_major = layout.operands[kB].k_major != 0;
    if (a_k_major && b_k_major) {
      run<false, false>(layout, thread, pipeline, steps, sums);
    } else if (a_k_major) {
      run<false, true>(layout, thread, pipeline, steps, sums);
    } else if (b_k_major) {
      run<true, false>(layout, thread, pipeline, steps, sums);
    } else {
      run<true, true>(layout, thread, pipeline, steps, sums);
    }
  }

 private:
  // Address, bytes between blocks of 64 free positions and bytes between groups of 8 lines, all in
  // units of 16 bytes; then the 128-byte swizzle.
  template <bool Transposed>
  static EINLOOM_DEVICE u64 descriptor(u32 tile, u32 slice) {
    const u32 address = tile + slice * (Transposed ? 16 * kSwizzleLineBytes : 16 * 2);
    return u64{address / 16} | u64{kSwizzleBlockBytes / 16} << 16 |
           u64{8 * kSwizzleLineBytes / 16} << 32 | u64{1} << 62;
  }

  template <bool TransposeA, bool TransposeB>
  static EINLOOM_DEVICE void run(const TileLayout& layout, MathThread<V.shape> thread,
                                 Pipeline& pipeline, u32 steps, Sums<V>& sums) {
    constexpr u32 kWarpgroups = V.shape.warps_m / 4;
    const bool gathered = operands_loaded_by(layout, LoadMethod::TensorMap) < 2;
    u32 previous_slot = 0;
    for_each_sum<V>(sums, [](float& sum) { ptx::pin(sum); });
    EINLOOM_NO_UNROLL
    for (u32 step = 0; step < steps; ++step) {
      pipeline.wait_until_filled();
      if (!(TransposeA && TransposeB) && has_transposed_lines(layout)) {
        transpose_lines<V>(layout, thread, pipeline.stage());
      } else if (gathered) {
        ptx::fence_async_proxy();
      }
      const u32 stage = ptx::shared_address(pipeline.stage());
      const u32 a = stage + layout.operands[kA].stage_offset + thread.warp / 4 * kSwizzleBlockBytes;
      const u32 b = stage + layout.operands[kB].stage_offset;
      ptx::wgmma_fence();
      repeat<kSwizzleWidth / 16>([&](u32 slice) {
        repeat<V.shape.fragments_m>([&](u32 i) {
          ptx::wgmma<TransposeA, TransposeB>(
              sums[i], descriptor<TransposeA>(a + i * kWarpgroups * kSwizzleBlockBytes, slice),
              descriptor<TransposeB>(b, slice), Element<V.a>{});
        });
      });
      ptx::wgmma_commit();
      // This step's products stay in flight while the last step's stage goes back to the loaders.
      ptx::wgmma_wait<1>();
      if (step != 0) {
        pipeline.release(previous_slot);
      }
      previous_slot = pipeline.slot();
      pipeline.advance();
    }
    ptx::wgmma_wait<0>();
    for_each_sum<V>(sums, [](float& sum) { ptx::pin(sum); });
    pipeline.release(previous_slot);
  }
};

}  // namespace einloom::kernels
