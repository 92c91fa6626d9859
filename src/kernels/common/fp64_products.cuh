// Real and complex products of one 16 x 8 fragment on the FP64 tensor cores. The bits do not depend
// on how many slices of four terms an instruction takes, but deeper ones draw less power, and power
// is what limits a large product.
#pragma once

#include "kernels/common/fragments.cuh"

namespace einloom::kernels {

using Fp64Complex = Complex<double>;

template <u32 Slices>
EINLOOM_DEVICE void add_fp64_products(double (&c)[4], const double (&a)[Slices][2],
                                      const double (&b)[Slices]) {
  ptx::mma(c[0], c[1], c[2], c[3], a, b);
}

// The two parts of a number pose as rows 8 apart. So they stay in the neighbouring registers that
// they were loaded into.
template <u32 Slices>
EINLOOM_DEVICE void add_fp64_products(Fp64Complex (&c)[4], const Fp64Complex (&a)[Slices][2],
                                      const double (&b)[Slices]) {
  repeat<2>([&](u32 half) {
    double parts[Slices][2];
    repeat<Slices>([&](u32 s) {
      parts[s][0] = a[s][half].re;
      parts[s][1] = a[s][half].im;
    });
    Fp64Complex& left = c[half == 0 ? 0 : 2];
    Fp64Complex& right = c[half == 0 ? 1 : 3];
    ptx::mma(left.re, right.re, left.im, right.im, parts, b);
  });
}

// A slice adds a times B's real parts, and then i * a times its imaginary parts.
template <u32 Slices>
EINLOOM_DEVICE void add_fp64_products(Fp64Complex (&c)[4], const Fp64Complex (&a)[Slices][2],
                                      const Fp64Complex (&b)[Slices]) {
  Fp64Complex factors[2 * Slices][2];
  double parts[2 * Slices];
  repeat<Slices>([&](u32 s) {
    repeat<2>([&](u32 half) {
      factors[2 * s][half] = a[s][half];
      factors[2 * s + 1][half] = ptx::times_i(a[s][half]);
    });
    parts[2 * s] = b[s].re;
    parts[2 * s + 1] = b[s].im;
  });
  add_fp64_products(c, factors, parts);
}

}  // namespace einloom::kernels
