// Operations in which the threads of a warp or of a grid meet.
#pragma once

#include "kernels/common/elements.cuh"

namespace einloom::kernels::ptx {

EINLOOM_DEVICE int warp_maximum(int value) { return __reduce_max_sync(~0U, value); }

EINLOOM_DEVICE u32 warp_sum(u32 value) { return __reduce_add_sync(~0U, value); }

EINLOOM_DEVICE void atomic_maximum(i64 address, int value) {
  asm volatile("red.global.max.s32 [%0], %1;" ::"l"(address), "r"(value));
}

EINLOOM_DEVICE void atomic_add(i64 address, u64 value) {
  asm volatile("red.global.add.u64 [%0], %1;" ::"l"(address), "l"(value));
}

EINLOOM_DEVICE void atomic_add(i64 address, double value) {
  asm volatile("red.global.add.f64 [%0], %1;" ::"l"(address), "d"(value));
}

// The FP32 instruction flushes subnormals, which is harmless only beside a value above 2^-100.
EINLOOM_DEVICE void atomic_add(i64 address, float value) {
  asm volatile(
      "{ .reg .pred p; .reg .f32 size; .reg .b32 old, seen, sum;"
      "abs.f32 size, %1; setp.geu.f32 p, size, 0f0D800000;"
      "@p red.global.add.f32 [%0], %1; @p bra done;"
      "mov.b32 seen, 0;"
      "again: mov.b32 old, seen; add.rn.f32 sum, old, %1;"
      "atom.global.cas.b32 seen, [%0], old, sum; setp.ne.b32 p, seen, old; @p bra again;"
      "done: }" ::"l"(address),
      "f"(value));
}

}  // namespace einloom::kernels::ptx
