// Reading, scaling and writing single elements on the host.
#pragma once

#include <cmath>
#include <complex>

#include "einloom/float16.hpp"
#include "problem/call.hpp"

namespace einloom::detail::cpu {

template <class T>
inline constexpr bool kIsComplex = false;
template <class Real>
inline constexpr bool kIsComplex<std::complex<Real>> = true;

// Calls function(T{}) with the C++ type of a floating `type`.
template <class Function>
void with_element_type(DataType type, Function function) {
  switch (type) {
    case DataType::F16:
      return function(Float16{});
    case DataType::BF16:
      return function(BFloat16{});
    case DataType::F32:
      return function(float{});
    case DataType::F64:
      return function(double{});
    case DataType::C64:
      return function(std::complex<float>{});
    case DataType::C128:
      return function(std::complex<double>{});
    default:
      return;
  }
}

template <class Real, class T>
std::complex<Real> widen(T value, bool conjugate) {
  if constexpr (kIsComplex<T>) {
    return {static_cast<Real>(value.real()),
            static_cast<Real>(conjugate ? -value.imag() : value.imag())};
  } else if constexpr (sizeof(T) == 2) {
    return static_cast<float>(value);
  } else {
    return static_cast<Real>(value);
  }
}

// The real part, unless Value is complex.
template <class Value, class Real>
Value as_value(std::complex<Real> value) {
  if constexpr (kIsComplex<Value>) {
    return value;
  } else {
    return value.real();
  }
}

// std::complex's product checks for NaN, which is slow and unlike the other kernels.
template <class A, class B>
auto multiply(A a, B b) {
  if constexpr (kIsComplex<A> && kIsComplex<B>) {
    return A{a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

// a * b + sum, rounded as kernels::multiply_add does it.
template <class A, class B, class Sum>
Sum multiply_add(A a, B b, Sum sum) {
  if constexpr (kIsComplex<A> && kIsComplex<B>) {
    return {std::fma(-a.imag(), b.imag(), std::fma(a.real(), b.real(), sum.real())),
            std::fma(a.imag(), b.real(), std::fma(a.real(), b.imag(), sum.imag()))};
  } else if constexpr (kIsComplex<A>) {
    return {std::fma(a.real(), b, sum.real()), std::fma(a.imag(), b, sum.imag())};
  } else if constexpr (kIsComplex<B>) {
    return multiply_add(b, a, sum);
  } else {
    return std::fma(a, b, sum);
  }
}

// The precision in which an output of type T is summed.
template <class T>
using SumPrecision =
    std::conditional_t<std::is_same_v<T, double> || sizeof(T) == 16, double, float>;

// Computes D = alpha * sum + beta * C in the sums' precision, and rounds it to T.
template <class T>
class OutputWriter {
 public:
  using Real = SumPrecision<T>;
  using Value = std::conditional_t<kIsComplex<T>, std::complex<Real>, Real>;

  OutputWriter(const Problem& problem, const Call& call)
      : alpha_(call.alpha),
        beta_(call.beta),
        c_(reinterpret_cast<const T*>(call.origin(problem, kC))),
        d_(reinterpret_cast<T*>(call.origin(problem, kD))),
        conjugate_c_(problem.tensors[kC].conjugate()),
        fuses_(problem.formula.is_chained) {}

  std::complex<Real> alpha() const { return alpha_; }
  T* output() const { return d_; }

  // Whether each real of a result is that of its sum times the real part of alpha.
  bool only_scales() const { return c_ == nullptr && !fuses_ && alpha_.imag() == 0; }

  // The functions take 0 to count - 1, and give a sum and its offsets in C and D.
  template <class Sum, class InC, class InD>
  void write_each(int64_t count, Sum sum, InC in_c, InD in_d) const {
    if (only_scales()) {
      for (int64_t i = 0; i < count; ++i) {
        d_[in_d(i)] = static_cast<T>(alpha_.real() * sum(i));
      }
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      Value result = fuses_ ? fuse(alpha_, sum(i), {}) : scale(alpha_, sum(i));
      if (c_ != nullptr) {
        const auto c = as_value<Value>(widen<Real>(c_[in_c(i)], conjugate_c_));
        result = fuses_ ? fuse(beta_, c, result) : result + scale(beta_, c);
      }
      d_[in_d(i)] = static_cast<T>(result);
    }
  }

  void write_run(const Value* sums, int64_t count, int64_t in_c, int64_t in_d) const {
    write_each(
        count, [=](int64_t i) { return sums[i]; }, [=](int64_t i) { return in_c + i; },
        [=](int64_t i) { return in_d + i; });
  }

 private:
  // A real factor must not turn Inf into NaN through Inf * 0.
  static Value scale(std::complex<Real> factor, Value value) {
    if constexpr (kIsComplex<T>) {
      if (factor.imag() != 0) {
        return factor * value;
      }
    }
    return factor.real() * value;
  }

  static Value fuse(std::complex<Real> factor, Value value, Value addend) {
    if constexpr (kIsComplex<T>) {
      if (factor.imag() != 0) {
        return multiply_add(value, factor, addend);
      }
    }
    return multiply_add(value, factor.real(), addend);
  }

  std::complex<Real> alpha_;
  std::complex<Real> beta_;
  const T* c_;
  T* d_;
  bool conjugate_c_;
  bool fuses_;
};

}  // namespace einloom::detail::cpu
