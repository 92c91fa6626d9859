// Single bytes of global memory.
#pragma once

#include "kernels/common/elements.cuh"

namespace einloom::kernels::ptx {

// Reads nothing if the address is negative.
EINLOOM_DEVICE u32 load_byte_or_zero(i64 address) {
  u32 value = 0;
  asm volatile("{ .reg .pred inside; setp.ge.s64 inside, %0, 0; @inside ld.global.u8 %1, [%0]; }"
               : "+l"(address), "+r"(value));
  return value;
}

EINLOOM_DEVICE void store_byte(i64 address, u32 value) {
  asm volatile("st.global.u8 [%0], %1;" ::"l"(address), "r"(value));
}

}  // namespace einloom::kernels::ptx
