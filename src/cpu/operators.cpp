#include "cpu/operators.hpp"

#include <algorithm>
#include <bit>

namespace einloom::detail::cpu {
namespace {

// This form overflows for no x.
double soft_plus(double x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

void apply(Operator op, std::span<double> values) {
  const auto each = [&](auto function) {
    std::transform(values.begin(), values.end(), values.begin(), function);
  };
  switch (op) {
    case Operator::Sqrt:
      return each([](double x) { return std::sqrt(x); });
    case Operator::Relu:
      return each([](double x) { return x < 0 ? 0 : x; });
    case Operator::Reciprocal:
      return each([](double x) { return 1 / x; });
    case Operator::Sigmoid:
      return each([](double x) { return 1 / (1 + std::exp(-x)); });
    case Operator::Abs:
      return each([](double x) { return std::abs(x); });
    case Operator::Negate:
      return each([](double x) { return -x; });
    case Operator::Mish:
      return each([](double x) { return x * std::tanh(soft_plus(x)); });
    case Operator::Swish:
      return each([](double x) { return x / (1 + std::exp(-x)); });
    case Operator::SoftPlus:
      return each([](double x) { return soft_plus(x); });
    case Operator::SoftSign:
      return each([](double x) { return x / (std::abs(x) + 1); });
    case Operator::Tanh:
      return each([](double x) { return std::tanh(x); });
    case Operator::Exp:
      return each([](double x) { return std::exp(x); });
    case Operator::Log:
      return each([](double x) { return std::log(x); });
    case Operator::Sin:
      return each([](double x) { return std::sin(x); });
    case Operator::Cos:
      return each([](double x) { return std::cos(x); });
    case Operator::Tan:
      return each([](double x) { return std::tan(x); });
    case Operator::Sinh:
      return each([](double x) { return std::sinh(x); });
    case Operator::Cosh:
      return each([](double x) { return std::cosh(x); });
    case Operator::Asin:
      return each([](double x) { return std::asin(x); });
    case Operator::Acos:
      return each([](double x) { return std::acos(x); });
    case Operator::Atan:
      return each([](double x) { return std::atan(x); });
    case Operator::Asinh:
      return each([](double x) { return std::asinh(x); });
    case Operator::Acosh:
      return each([](double x) { return std::acosh(x); });
    case Operator::Atanh:
      return each([](double x) { return std::atanh(x); });
    case Operator::Ceil:
      return each([](double x) { return std::ceil(x); });
    case Operator::Floor:
      return each([](double x) { return std::floor(x); });
    default:
      return;
  }
}

float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto bits = std::bit_cast<std::uint32_t>(nearest);
  const double excess = std::abs(static_cast<double>(nearest)) - std::abs(value);
  return std::bit_cast<float>(excess > 0 ? (bits - 1) | 1 : excess < 0 ? bits | 1 : bits);
}

}  // namespace einloom::detail::cpu
