// Transposes, in place, the 8 x 8 lines of a 16-bit operand that lands transposed.
#pragma once

#include "kernels/tile/gather.cuh"
#include "kernels/tile/operands.cuh"
#include "kernels/tile/sums.cuh"

namespace einloom::kernels {

EINLOOM_DEVICE bool has_transposed_lines(const LayoutView& layout) {
  return lands_transposed(layout.operands[kA]) || lands_transposed(layout.operands[kB]);
}

// The two inputs lead along different axes, so at most one of them needs this. It is never
// resident.
template <TileVariant V>
EINLOOM_DEVICE void transpose_lines(const LayoutView& layout, MathThread<V.shape> thread,
                                    const Pipeline& pipeline) {
  constexpr bool kSwizzled = V.engine == Engine::Wgmma;
  constexpr u32 kLinesAtOnce = 4 * V.shape.math_warps();
  const OperandLayout& operand = layout.operands[lands_transposed(layout.operands[kA]) ? kA : kB];
  char* tile = tile_of(pipeline, operand, 0);
  thread = thread.recomputed();
  const u32 own = 4 * thread.warp;
  EINLOOM_UNROLL_LAYOUT
  for (u32 first = 0; first < operand.lines; first += kLinesAtOnce) {
    if (first + kLinesAtOnce <= operand.lines || first + own < operand.lines) {
      u32 words[4];
      ptx::load_matrices<true>(
          words, tile_address<2, kSwizzled>(operand, tile, first, own + thread.lane / 8,
                                            thread.lane % 8 * 8));
      ptx::sync_warp();
      repeat<4>([&](u32 i) {
        *reinterpret_cast<u32*>(
            tile_address<2, kSwizzled>(operand, tile, first, own + i, 2 * thread.lane)) = words[i];
      });
    }
  }
  if constexpr (kSwizzled) {
    ptx::fence_async_proxy();
  }
  ptx::sync_threads(kMathWarps, V.shape.math_threads());
}

}  // namespace einloom::kernels
