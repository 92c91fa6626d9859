// Words in global memory at which blocks meet.
#pragma once

#ifdef __CUDACC_RTC__
#include "kernels/common/elements.cuh"

namespace einloom::kernels::ptx {

EINLOOM_DEVICE void increment_counter(i64 address) {
  asm volatile("red.global.add.u32 [%0], 1;" ::"l"(address));
}

EINLOOM_DEVICE u32 read_counter(i64 address) {
  u32 value;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(address));
  return value;
}

// Returns the count before it. It sees all that the earlier takers had written.
EINLOOM_DEVICE u32 take_ticket(i64 address) {
  u32 value;
  asm volatile("atom.acq_rel.gpu.global.add.u32 %0, [%1], 1;"
               : "=r"(value)
               : "l"(address)
               : "memory");
  return value;
}

EINLOOM_DEVICE void set_bits(i64 address, u32 bits) {
  asm volatile("red.global.or.b32 [%0], %1;" ::"l"(address), "r"(bits));
}

}  // namespace einloom::kernels::ptx
#endif
