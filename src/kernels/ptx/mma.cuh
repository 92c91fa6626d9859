// Warp-wide matrix products. With g = lane / 4 and t = lane % 4, a lane's four sums are
// (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).
#pragma once

#include "kernels/common/elements.cuh"

namespace einloom::kernels::ptx {

// Whether the FP64 tensor cores have shapes deeper than 4.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool kHasDeepFp64 = true;
#else
constexpr bool kHasDeepFp64 = false;
#endif

// 16 x 8 x (4 * Slices), in ascending k. Of slice s, the lane holds A(g, 4s + t) and
// A(g + 8, 4s + t) in a[s], and B(4s + t, g) in b[s].
template <u32 Slices>
EINLOOM_DEVICE void mma(double& c0, double& c1, double& c2, double& c3,
                        const double (&a)[Slices][2], const double (&b)[Slices]) {
  static_assert(Slices == 1 || Slices == 2 || Slices == 4);
#if __CUDA_ARCH__ >= 900
  if constexpr (Slices == 4) {
    asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
        "{%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
        : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
        : "d"(a[0][0]), "d"(a[0][1]), "d"(a[1][0]), "d"(a[1][1]), "d"(a[2][0]), "d"(a[2][1]),
          "d"(a[3][0]), "d"(a[3][1]), "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
  } else if constexpr (Slices == 2) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
        : "d"(a[0][0]), "d"(a[0][1]), "d"(a[1][0]), "d"(a[1][1]), "d"(b[0]), "d"(b[1]));
  } else {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
        : "d"(a[0][0]), "d"(a[0][1]), "d"(b[0]));
  }
#else
  EINLOOM_UNROLL
  for (u32 s = 0; s < Slices; ++s) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(c0), "+d"(c1)
        : "d"(a[s][0]), "d"(b[s]));
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(c2), "+d"(c3)
        : "d"(a[s][1]), "d"(b[s]));
  }
#endif
}

// i * value. For a deep product it must be made of registers of its own: ptxas would rebuild an
// operand that holds one twice for every instruction. So a zero that it cannot see is mixed in.
EINLOOM_DEVICE Complex<double> times_i(Complex<double> value) {
  if constexpr (!kHasDeepFp64) {
    return {-value.im, value.re};
  }
  const int zero = gridDim.y - 1;
  const auto copy = [&](double part, int sign) {
    return __hiloint2double(__double2hiint(part) ^ zero ^ sign, __double2loint(part) ^ zero);
  };
  return {copy(value.im, 1 << 31), copy(value.re, 0)};
}

// 16 x 8 x 32 bytes, on registers as ldmatrix fills them.
#define EINLOOM_MMA(Type, Sum, kind, types)                                                \
  EINLOOM_DEVICE void mma(Sum(&c)[4], const u32(&a)[4], const u32(&b)[2], Type /*type*/) { \
    asm("mma.sync.aligned.m16n8" types                                                     \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                 \
        : kind(c[0]), kind(c[1]), kind(c[2]), kind(c[3])                                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));               \
  }

EINLOOM_MMA(Half, float, "+f", "k16.row.col.f32.f16.f16.f32")
EINLOOM_MMA(BFloat, float, "+f", "k16.row.col.f32.bf16.bf16.f32")
EINLOOM_MMA(Tf32, float, "+f", "k8.row.col.f32.tf32.tf32.f32")
EINLOOM_MMA(Byte, u32, "+r", "k32.row.col.s32.u8.u8.s32")

}  // namespace einloom::kernels::ptx
