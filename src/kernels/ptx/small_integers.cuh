// Integers below 2^23 are subnormal floats with the same bits. The FP32 units, which take those at
// full speed, have twice the rate of the integer multipliers.
#pragma once

#ifdef __CUDACC_RTC__
#include "kernels/common/elements.cuh"

namespace einloom::kernels::ptx {

// value - floor(value * inverse) * divisor
EINLOOM_DEVICE u32 small_remainder(u32 value, float inverse, float divisor) {
  const auto bits = __builtin_bit_cast(float, value);
  return __builtin_bit_cast(u32, __fmaf_rn(__fmul_rz(bits, inverse), -divisor, bits));
}

// The lowest byte of each.
EINLOOM_DEVICE u32 pack_bytes(u32 a, u32 b, u32 c, u32 d) {
  return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

}  // namespace einloom::kernels::ptx
#endif
