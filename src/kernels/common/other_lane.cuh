#pragma once

#include "kernels/common/elements.cuh"

#ifdef __CUDACC_RTC__
#include "kernels/ptx/shuffle.cuh"
#endif

namespace einloom::kernels {

// As ptx::shuffle_xor(), for complex numbers too.
template <class T>
EINLOOM_DEVICE T of_other_lane(T value, u32 bits) {
  if constexpr (kIsComplex<T>) {
    return {ptx::shuffle_xor(value.re, bits), ptx::shuffle_xor(value.im, bits)};
  } else {
    return ptx::shuffle_xor(value, bits);
  }
}

}  // namespace einloom::kernels
