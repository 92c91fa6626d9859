// Warp-wide matrix products. With g = lane / 4 and t = lane % 4, a lane's four sums are
// (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).
#pragma once

#include "elements.cuh"

namespace einloom::kernels::ptx {

// 16 x 8 x 4. The lane holds A(g, t), A(g + 8, t) and B(t, g).
EINLOOM_DEVICE void mma(double& c0, double& c1, double& c2, double& c3, double a_upper,
                        double a_lower, double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
      : "d"(a_upper), "d"(a_lower), "d"(b));
#else
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(c0), "+d"(c1)
      : "d"(a_upper), "d"(b));
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(c2), "+d"(c3)
      : "d"(a_lower), "d"(b));
#endif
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
