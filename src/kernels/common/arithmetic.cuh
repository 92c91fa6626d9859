// Scalar arithmetic. Every rounding is spelled out, so that all builds of a kernel round alike.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/elements.cuh"
#include "kernels/common/gauge.cuh"
#include "kernels/ptx/ptx.cuh"

namespace einloom::kernels {

template <class To, class From>
EINLOOM_DEVICE To convert(From value) {
  if constexpr (kIsComplex<To>) {
    using Real = decltype(To::re);
    return {static_cast<Real>(value.re), static_cast<Real>(value.im)};
  } else if constexpr (sizeof(To) == 2 || sizeof(From) == 2) {
    To result;
    ptx::convert(value, result);
    return result;
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
EINLOOM_DEVICE T conjugate_if(bool conjugate, T value) {
  if constexpr (kIsComplex<T>) {
    value.im = conjugate ? -value.im : value.im;
  }
  return value;
}

// a * b + sum. Where only one factor is complex, it is `a`.
template <class A, class B>
EINLOOM_DEVICE A multiply_add(A a, B b, A sum) {
  if constexpr (kIsComplex<B>) {
    return {ptx::fma(-a.im, b.im, ptx::fma(a.re, b.re, sum.re)),
            ptx::fma(a.im, b.re, ptx::fma(a.re, b.im, sum.im))};
  } else if constexpr (kIsComplex<A>) {
    return {ptx::fma(a.re, b, sum.re), ptx::fma(a.im, b, sum.im)};
  } else {
    return ptx::fma(a, b, sum);
  }
}

template <class Sum>
EINLOOM_DEVICE Sum add(Sum a, Sum b) {
  if constexpr (kIsComplex<Sum>) {
    return {a.re + b.re, a.im + b.im};
  } else {
    return a + b;
  }
}

// For factors that were widened to the sum's type. A real one must not turn Inf into NaN.
template <class Sum>
EINLOOM_DEVICE Sum add_product(Sum a, bool complex_a, Sum b, bool complex_b, Sum sum) {
  if constexpr (kIsComplex<Sum>) {
    if (!complex_a) {
      return multiply_add(b, a.re, sum);
    }
    if (!complex_b) {
      return multiply_add(a, b.re, sum);
    }
  }
  return multiply_add(a, b, sum);
}

template <class T>
EINLOOM_DEVICE void add_atomically(i64 address, T value) {
  if constexpr (kIsComplex<T>) {
    ptx::atomic_add(address, value.re);
    ptx::atomic_add(address + static_cast<i64>(sizeof(value.re)), value.im);
  } else {
    ptx::atomic_add(address, value);
  }
}

template <class T>
EINLOOM_DEVICE T factor_as(double re, double im) {
  if constexpr (kIsComplex<T>) {
    return convert<T>(Complex<double>{re, im});
  } else {
    return static_cast<T>(re);
  }
}

// Only sums in FP32 can belong to an FP16 network.
template <class Sum>
constexpr bool kMayBeGauged = sizeof(Sum) == sizeof(float);

template <class Sum, bool Gauged = kMayBeGauged<Sum>>
EINLOOM_DEVICE Sum alpha_as(const Arguments& arguments, bool is_gauged) {
  if constexpr (Gauged) {
    if (is_gauged) {
      return gauged_alpha(arguments);
    }
  }
  return factor_as<Sum>(arguments.scalars.alpha_re, arguments.scalars.alpha_im);
}

EINLOOM_DEVICE bool reads_c(const Scalars& scalars) {
  return scalars.beta_re != 0 || scalars.beta_im != 0;
}

// Alpha and beta in the precision of the sums. If `Gauged`, the earlier kernels must be done.
template <class Sum, bool Gauged = false>
class Scaling {
 public:
  EINLOOM_DEVICE explicit Scaling(const Arguments& arguments, bool is_gauged = true)
      : Scaling(arguments.scalars, alpha_as<Sum, Gauged>(arguments, is_gauged)) {}

  EINLOOM_DEVICE explicit Scaling(const Scalars& scalars)
      : Scaling(scalars, factor_as<Sum>(scalars.alpha_re, scalars.alpha_im)) {}

  EINLOOM_DEVICE Scaling(const Scalars& scalars, Sum alpha)
      : alpha_(alpha),
        beta_(factor_as<Sum>(scalars.beta_re, scalars.beta_im)),
        reads_c_(kernels::reads_c(scalars)) {}

  EINLOOM_DEVICE bool reads_c() const { return reads_c_; }

  // Adding +0 erases the sign of a zero sum, the one trace that a tile's zero padding can leave.
  EINLOOM_DEVICE Sum scale(Sum sum) const { return scale_add(sum, alpha_, Sum{}); }

  EINLOOM_DEVICE Sum add_c(Sum c, Sum scaled) const { return scale_add(c, beta_, scaled); }

 private:
  static EINLOOM_DEVICE Sum scale_add(Sum value, Sum factor, Sum addend) {
    if constexpr (kIsComplex<Sum>) {
      // A real factor must not turn Inf into NaN through Inf * 0.
      if (factor.im == 0) {
        return multiply_add(value, factor.re, addend);
      }
    }
    return multiply_add(value, factor, addend);
  }

  Sum alpha_;
  Sum beta_;
  bool reads_c_;
};

}  // namespace einloom::kernels
