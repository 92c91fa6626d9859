// The Hopper engine: wgmma reads both operands straight from the swizzled stages.
#pragma once

#include "kernels/common/warpgroup_steps.cuh"
#include "kernels/tile/line_transpose.cuh"
#include "kernels/tile/sums.cuh"

namespace einloom::kernels {

template <TileVariant V, bool AKMajor, bool BKMajor>
class WarpgroupMath {
 public:
  static EINLOOM_DEVICE void accumulate(const LayoutView& layout, MathThread<V.shape> thread,
                                        Pipeline& pipeline, u32 steps, Sums<V>& sums) {
    constexpr u32 kWarpgroups = V.shape.warps_m / 4;
    const bool gathered = operands_loaded_by(layout, LoadMethod::TensorMap) < 2;
    const auto pin = [&] { for_each_sum<V>(sums, [](float& sum) { ptx::pin(sum); }); };
    run_warpgroup_steps(pipeline, steps, pin, [&](u32 step) {
      if ((AKMajor || BKMajor) && has_transposed_lines(layout)) {
        transpose_lines<V>(layout, thread, pipeline);
      } else if (gathered) {
        ptx::fence_async_proxy();
      }
      const u32 a = ptx::shared_address(tile_of(pipeline, layout.operands[kA], step)) +
                    thread.warp / 4 * kSwizzleBlockBytes;
      const u32 b = ptx::shared_address(tile_of(pipeline, layout.operands[kB], step));
      ptx::wgmma_fence();
      repeat<kSwizzleWidth / 16>([&](u32 slice) {
        repeat<V.shape.fragments_m>([&](u32 i) {
          ptx::wgmma<kTransposeA, kTransposeB>(
              sums[i], descriptor<kTransposeA>(a + i * kWarpgroups * kSwizzleBlockBytes, slice),
              descriptor<kTransposeB>(b, slice), Element<V.a>{});
        });
      });
    });
  }

 private:
  static constexpr bool kTransposeA = !AKMajor;
  static constexpr bool kTransposeB = !BKMajor;

  template <bool Transposed>
  static EINLOOM_DEVICE u64 descriptor(u32 tile, u32 slice) {
    return swizzled_descriptor(tile + slice * (Transposed ? 16 * kSwizzleLineBytes : 16 * 2));
  }
};

}  // namespace einloom::kernels
