// Where and how the inputs' tiles lie in shared memory.
#pragma once

#include "kernels/common/pipeline.cuh"
#include "kernels/tile/view.cuh"

namespace einloom::kernels {

EINLOOM_DEVICE char* tile_of(const Pipeline& pipeline, const OperandLayout& operand, u32 step) {
  const u32 resident = operand.resident_tile_bytes;
  return shared_at<char>(operand.offset +
                         (resident != 0 ? step * resident : pipeline.stage_offset()));
}

EINLOOM_DEVICE u32 operands_loaded_by(const LayoutView& layout, LoadMethod method) {
  return static_cast<u32>(layout.operands[kA].method == method) +
         static_cast<u32>(layout.operands[kB].method == method);
}

// Calls `function` with, as constants, whether A's and B's tiles are K-major.
template <class Function>
EINLOOM_DEVICE void with_tile_orders(const LayoutView& layout, Function function) {
  with_flag(EINLOOM_LAYOUT_FIELD(layout, operands[kA].k_major), [&](auto a_k_major) {
    with_flag(EINLOOM_LAYOUT_FIELD(layout, operands[kB].k_major),
              [&](auto b_k_major) { function(a_k_major, b_k_major); });
  });
}

}  // namespace einloom::kernels
