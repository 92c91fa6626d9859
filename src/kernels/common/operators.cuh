// The unary and binary operators, and elements whose type is known only from the layout.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/common/operator.hpp"

namespace einloom::kernels {

// This form overflows for no x.
template <class Real>
EINLOOM_DEVICE Real soft_plus(Real x) {
  return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

// A built-in kernel has one copy of this; in a JIT kernel it folds to the one case.
template <class Real>
EINLOOM_OUTLINED Real apply_to_real(Operator op, Real x) {
  switch (op) {
    case Operator::Sqrt:
      return sqrt(x);
    case Operator::Relu:
      return x < 0 ? 0 : x;
    case Operator::Reciprocal:
      return 1 / x;
    case Operator::Sigmoid:
      return 1 / (1 + exp(-x));
    case Operator::Tanh:
      return tanh(x);
    case Operator::Exp:
      return exp(x);
    case Operator::Log:
      return log(x);
    case Operator::Abs:
      return fabs(x);
    case Operator::Negate:
      return -x;
    case Operator::Sin:
      return sin(x);
    case Operator::Cos:
      return cos(x);
    case Operator::Tan:
      return tan(x);
    case Operator::Sinh:
      return sinh(x);
    case Operator::Cosh:
      return cosh(x);
    case Operator::Asin:
      return asin(x);
    case Operator::Acos:
      return acos(x);
    case Operator::Atan:
      return atan(x);
    case Operator::Asinh:
      return asinh(x);
    case Operator::Acosh:
      return acosh(x);
    case Operator::Atanh:
      return atanh(x);
    case Operator::Ceil:
      return ceil(x);
    case Operator::Floor:
      return floor(x);
    case Operator::Mish:
      return x * tanh(soft_plus(x));
    case Operator::Swish:
      return x / (1 + exp(-x));
    case Operator::SoftPlus:
      return soft_plus(x);
    case Operator::SoftSign:
      return x / (fabs(x) + 1);
    default:
      return x;
  }
}

template <class T>
EINLOOM_DEVICE T from_real(RealOf<T> value) {
  if constexpr (kIsComplex<T>) {
    return {value, 0};
  } else {
    return value;
  }
}

template <class T>
EINLOOM_DEVICE T identity_of(Operator op) {
  const float infinity = __builtin_bit_cast(float, 0x7F800000U);
  if (op == Operator::Max || op == Operator::Min) {
    return from_real<T>(op == Operator::Max ? -infinity : infinity);
  }
  return from_real<T>(op == Operator::Multiply ? 1 : 0);
}

// A real factor must not turn Inf into NaN through Inf * 0.
template <class T>
EINLOOM_DEVICE T multiply(T value, T factor) {
  if constexpr (kIsComplex<T>) {
    if (factor.im == 0) {
      return {value.re * factor.re, value.im * factor.re};
    }
    return {ptx::fma(-value.im, factor.im, value.re * factor.re),
            ptx::fma(value.im, factor.re, value.re * factor.im)};
  } else {
    return value * factor;
  }
}

template <class T>
EINLOOM_DEVICE T combine(Operator op, T left, T right) {
  if constexpr (!kIsComplex<T>) {
    if (op == Operator::Max || op == Operator::Min) {
      const bool right_wins = op == Operator::Max ? right > left : right < left;
      return right_wins || right != right ? right : left;  // NOLINT(misc-redundant-expression): NaN
    }
  }
  return op == Operator::Add ? add(left, right) : multiply(left, right);
}

// Calls function(T{}) with the element type. Types that Value cannot hold are not compiled.
template <class Value, class Function>
EINLOOM_DEVICE void with_type(ElementType type, Function function) {
  constexpr bool kDouble = sizeof(RealOf<Value>) == 8;
  if (type == ElementType::F32) {
    function(float{});
  } else if (type == ElementType::F16) {
    function(Half{});
  } else if (type == ElementType::BF16) {
    function(BFloat{});
  } else if (kDouble && (type == ElementType::F64 || !kIsComplex<Value>)) {
    function(RealOf<Value>{});
  } else if (kDouble && type == ElementType::C128) {
    function(Value{});
  } else {
    function(WithPrecision<Value, float>{});
  }
}

template <class Value, class T>
EINLOOM_DEVICE Value widen(T element) {
  if constexpr (kIsComplex<T>) {
    return convert<Value>(element);
  } else if constexpr (sizeof(T) == 2) {
    return from_real<Value>(convert<float>(element));
  } else {
    return from_real<Value>(element);
  }
}

// An inexact result gets an odd last bit, so that rounding it to 16 bits rounds only once.
EINLOOM_DEVICE float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const u32 bits = __builtin_bit_cast(u32, nearest);
  const double excess = fabs(static_cast<double>(nearest)) - fabs(value);
  return __builtin_bit_cast(float, excess > 0 ? (bits - 1) | 1 : excess < 0 ? bits | 1 : bits);
}

// A complex value is narrowed to complex types only.
template <class T, class Value>
EINLOOM_DEVICE T narrow(Value value) {
  if constexpr (kIsComplex<Value> && !kIsComplex<T>) {
    return T{};
  } else if constexpr (sizeof(T) == 2 && sizeof(Value) == 8) {
    return convert<T>(round_to_odd(value));
  } else {
    return convert<T>(value);
  }
}

// `read(T{})` gives the element, once its type T is known. With Linear, `op` is at most a
// conjugation.
template <class Value, bool Linear, class Read>
EINLOOM_DEVICE Value read_element(ElementType type, Operator op, Read read) {
  Value value{};
  with_type<Value>(type, [&](auto element) { value = widen<Value>(read(element)); });
  if (Linear || op == Operator::Identity || op == Operator::Conjugate) {
    return conjugate_if(op == Operator::Conjugate, value);
  }
  if constexpr (kIsComplex<Value>) {
    // Of the other operators, a complex element takes only Negate.
    return is_complex(type) ? Value{-value.re, -value.im} : Value{apply_to_real(op, value.re), 0};
  } else {
    return apply_to_real(op, value);
  }
}

template <class Value>
EINLOOM_DEVICE void write_element(ElementType type, i64 address, Value value) {
  with_type<Value>(type, [&]<class T>(T) { ptx::store_global(address, narrow<T>(value)); });
}

}  // namespace einloom::kernels
