// Arithmetic that reads the same for real and complex matrices.
#pragma once

#include "kernels/common/elements.cuh"

namespace einloom::kernels::numbers {

template <class Real>
struct Limits {
  static constexpr bool kIsDouble = sizeof(Real) == 8;
  static constexpr Real kEpsilon = kIsDouble ? 0x1p-52 : 0x1p-23;
  static constexpr Real kLeastNormal = kIsDouble ? 0x1p-1022 : 0x1p-126;
  static constexpr Real kLargest = kIsDouble ? 0x1.fffffffffffffp1023 : 0x1.fffffep127;
  // Far below a rounding of 1, and yet the products that the kernels form of it do not underflow.
  static constexpr Real kNegligible = kIsDouble ? 0x1p-200 : 0x1p-40;
};

template <class T>
EINLOOM_DEVICE T from_parts(RealOf<T> re, [[maybe_unused]] RealOf<T> im = 0) {
  if constexpr (kIsComplex<T>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class T>
EINLOOM_DEVICE RealOf<T> real(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <class T>
EINLOOM_DEVICE RealOf<T> imaginary([[maybe_unused]] T x) {
  if constexpr (kIsComplex<T>) {
    return x.im;
  } else {
    return 0;
  }
}

template <class T>
EINLOOM_DEVICE T conj(T x) {
  return from_parts<T>(real(x), -imaginary(x));
}

template <class T>
EINLOOM_DEVICE T scaled(T x, RealOf<T> factor) {
  return from_parts<T>(real(x) * factor, imaginary(x) * factor);
}

template <class T>
EINLOOM_DEVICE T plus(T x, T y) {
  return from_parts<T>(real(x) + real(y), imaginary(x) + imaginary(y));
}

template <class Real>
EINLOOM_DEVICE Real inverse_root(Real x) {
#ifdef __CUDACC_RTC__
  if constexpr (Limits<Real>::kIsDouble) {
    return rsqrt(x);
  }
#endif
  return 1 / sqrt(x);
}

// x * y + sum
template <class T>
EINLOOM_DEVICE T multiply_add(T x, T y, T sum) {
  if constexpr (kIsComplex<T>) {
    return {fma(-x.im, y.im, fma(x.re, y.re, sum.re)), fma(x.im, y.re, fma(x.re, y.im, sum.im))};
  } else {
    return fma(x, y, sum);
  }
}

template <class T>
EINLOOM_DEVICE T times(T x, T y) {
  if constexpr (kIsComplex<T>) {
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
  } else {
    return x * y;
  }
}

// |x|^2 + sum
template <class T>
EINLOOM_DEVICE RealOf<T> add_square(T x, RealOf<T> sum) {
  if constexpr (kIsComplex<T>) {
    return fma(x.im, x.im, fma(x.re, x.re, sum));
  } else {
    return fma(x, x, sum);
  }
}

// The larger magnitude of its parts, and above kLargest if either is not finite.
template <class T>
EINLOOM_DEVICE RealOf<T> larger_part(T x) {
  const RealOf<T> re = fabs(real(x));
  const RealOf<T> im = fabs(imaginary(x));
  const bool is_number = re == re && im == im;  // NOLINT(misc-redundant-expression)
  return is_number ? (re > im ? re : im)
                   : static_cast<RealOf<T>>(__builtin_bit_cast(float, 0x7F800000));
}

// x / |x|, and 1 for 0.
template <class T>
EINLOOM_DEVICE T phase(T x) {
  if constexpr (kIsComplex<T>) {
    const RealOf<T> larger = larger_part(x);
    if (larger == 0) {
      return {1, 0};
    }
    const T near_one = {x.re / larger, x.im / larger};
    return scaled(near_one, 1 / sqrt(add_square(near_one, 0)));
  } else {
    return x < 0 ? -1 : 1;
  }
}

}  // namespace einloom::kernels::numbers
