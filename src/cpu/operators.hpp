// Reading, combining and writing runs of values, for maps and reductions. Value is double or
// std::complex<double>, whatever the tensors' types, so each result is rounded once.
#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "cpu/elements.hpp"

namespace einloom::detail::cpu {

void apply(Operator op, std::span<double> values);

// An inexact result gets an odd last bit, so that rounding it to 16 bits rounds only once.
float round_to_odd(double value);

// The elements at `offset(i)`, after the tensor's operator.
template <class Value, class Offset>
void gather(const TensorInfo& tensor, const char* origin, Offset offset, std::span<Value> values) {
  with_element_type(tensor.type, [&]<class T>(T) {
    const auto* elements = reinterpret_cast<const T*>(origin);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = as_value<Value>(widen<double>(elements[offset(i)], tensor.conjugate()));
    }
  });
  if (tensor.op == Operator::Identity || tensor.conjugate()) {
    return;
  }
  if constexpr (kIsComplex<Value>) {
    for (Value& value : values) {
      double real = value.real();
      apply(tensor.op, {&real, 1});
      // Of the other operators, a complex element takes only Negate.
      value = {real, is_complex(tensor.type) ? -value.imag() : 0};
    }
  } else {
    apply(tensor.op, values);
  }
}

template <class Value, class Offset>
void scatter(DataType type, char* origin, Offset offset, std::span<Value> values) {
  with_element_type(type, [&]<class T>(T) {
    auto* elements = reinterpret_cast<T*>(origin);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if constexpr (sizeof(T) == 2) {
        elements[offset(i)] = T(round_to_odd(std::real(values[i])));
      } else if constexpr (kIsComplex<T>) {
        elements[offset(i)] = static_cast<T>(std::complex<double>(values[i]));
      } else {
        elements[offset(i)] = static_cast<T>(std::real(values[i]));
      }
    }
  });
}

inline double times(double value, Scalar factor) { return value * factor.real(); }

// A real factor must not turn Inf into NaN through Inf * 0.
inline Scalar times(Scalar value, Scalar factor) {
  if (factor.imag() == 0) {
    return value * factor.real();
  }
  return {value.real() * factor.real() - value.imag() * factor.imag(),
          value.real() * factor.imag() + value.imag() * factor.real()};
}

// Calls function(combine, identity), so that the operator is chosen outside the loops.
template <class Value, class Function>
void with_binary(Operator op, Function function) {
  if constexpr (!kIsComplex<Value>) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (op == Operator::Max) {
      return function([](double left,
                         double right) { return right > left || std::isnan(right) ? right : left; },
                      -kInfinity);
    }
    if (op == Operator::Min) {
      return function([](double left,
                         double right) { return right < left || std::isnan(right) ? right : left; },
                      kInfinity);
    }
  }
  if (op == Operator::Multiply) {
    return function([](Value left, Value right) { return times(left, right); }, Value(1));
  }
  function([](Value left, Value right) { return left + right; }, Value(0));
}

}  // namespace einloom::detail::cpu
