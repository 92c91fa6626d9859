// Facts about element types.
#pragma once

#include <cstdint>

#include "einloom/data_types.hpp"

namespace einloom::detail {

constexpr bool is_complex(DataType type) { return traits_of(type).is_complex; }
constexpr bool is_integer(DataType type) { return traits_of(type).is_integer; }
constexpr bool is_16_bit(DataType type) { return type == DataType::F16 || type == DataType::BF16; }
constexpr bool is_double(DataType type) { return traits_of(type).real == DataType::F64; }
constexpr int element_bytes(DataType type) { return static_cast<int>(traits_of(type).bytes); }

constexpr DataType make_type(bool complex, bool double_precision) {
  if (complex) {
    return double_precision ? DataType::C128 : DataType::C64;
  }
  return double_precision ? DataType::F64 : DataType::F32;
}

// The floating type that NumPy takes an integer for.
constexpr DataType floating_type(DataType type) {
  if (!is_integer(type)) {
    return type;
  }
  return element_bytes(type) == 1 ? DataType::F16 : make_type(false, element_bytes(type) > 2);
}

constexpr bool holds_integers_of(const DataTypeTraits& wide, const DataTypeTraits& narrow) {
  return narrow.type == DataType::Bool || narrow.type == wide.type ||
         (wide.bytes > narrow.bytes && (wide.is_signed || !narrow.is_signed));
}

// The narrowest type that holds every value of both, or F64 in place of a 65-bit integer.
constexpr DataType common_type(DataType a, DataType b) {
  if (is_integer(a) && is_integer(b)) {
    for (const DataTypeTraits& wide : kIntegerTypes) {
      if (holds_integers_of(wide, traits_of(a)) && holds_integers_of(wide, traits_of(b))) {
        return wide.type;
      }
    }
  }
  a = floating_type(a);
  b = floating_type(b);
  return a == b ? a : make_type(is_complex(a) || is_complex(b), is_double(a) || is_double(b));
}

// Floating inputs share a precision, and the output has that precision or the next wider one.
constexpr bool can_contract(DataType a, DataType b, DataType d) {
  if (is_integer(a) || is_integer(b) || is_integer(d)) {
    return false;
  }
  if (is_16_bit(a) || is_16_bit(b)) {
    return a == b && (d == a || d == DataType::F32);
  }
  const DataType product = common_type(a, b);
  return is_double(a) == is_double(b) && common_type(product, d) == d &&
         is_complex(product) == is_complex(d);
}

// What a network contracts beyond that, to keep small intermediates of FP16 inputs in FP32.
constexpr bool mixes_fp16_and_fp32(DataType a, DataType b, DataType d) {
  const auto is_either = [](DataType type) {
    return type == DataType::F16 || type == DataType::F32;
  };
  return is_either(a) && is_either(b) && is_either(d) && !can_contract(a, b, d);
}

}  // namespace einloom::detail
