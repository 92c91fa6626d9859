#pragma once

#include "kernels/common/elements.cuh"

namespace einloom::kernels::ptx {

// The value of the lane whose index differs in these bits. The whole warp must call it.
template <class T>
EINLOOM_DEVICE T shuffle_xor(T value, u32 bits) {
  return __shfl_xor_sync(~0U, value, bits);
}

}  // namespace einloom::kernels::ptx
