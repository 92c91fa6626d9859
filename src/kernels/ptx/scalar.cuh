// Thread indices, integer helpers and conversions.
#pragma once

#include "kernels/common/elements.cuh"

namespace einloom::kernels::ptx {

EINLOOM_DEVICE u32 thread_index() { return threadIdx.x; }
EINLOOM_DEVICE u32 thread_count() { return blockDim.x; }
EINLOOM_DEVICE u32 block_index() { return blockIdx.x; }
EINLOOM_DEVICE u32 block_count() { return gridDim.x; }

// The shuffle tells the compiler that the value is the same across the warp.
EINLOOM_DEVICE u32 warp_index() { return __shfl_sync(~0U, threadIdx.x / kWarpSize, 0); }

// Keeps the compiler from computing what follows from `value` ahead of a loop, where it would hold
// registers, or spill, for the kernel's whole life.
EINLOOM_DEVICE u32 opaque(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

EINLOOM_DEVICE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
EINLOOM_DEVICE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }

// The sum plus the products of the four pairs of bytes.
EINLOOM_DEVICE u32 dot_bytes(u32 a, u32 b, u32 sum) {
  asm("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
  return sum;
}

EINLOOM_DEVICE float fma(float a, float b, float c) { return __fmaf_rn(a, b, c); }
EINLOOM_DEVICE double fma(double a, double b, double c) { return __fma_rn(a, b, c); }

EINLOOM_DEVICE void convert(float value, Half& result) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
}

EINLOOM_DEVICE void convert(float value, BFloat& result) {
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
}

EINLOOM_DEVICE void convert(Half value, float& result) {
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
}

EINLOOM_DEVICE void convert(BFloat value, float& result) {
  result = __uint_as_float(u32{value.bits} << 16);
}

// Two conversions in one instruction; `low` lands in the low half.
EINLOOM_DEVICE u32 convert_pair(float low, float high, Half /*type*/) {
  u32 pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

EINLOOM_DEVICE u32 convert_pair(float low, float high, BFloat /*type*/) {
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

}  // namespace einloom::kernels::ptx
