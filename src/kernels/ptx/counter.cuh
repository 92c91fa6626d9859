// A counter in global memory at which blocks meet.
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

}  // namespace einloom::kernels::ptx
#endif
