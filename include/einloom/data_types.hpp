#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "einloom/enums.hpp"
#include "einloom/error.hpp"

namespace einloom {

struct DataTypeTraits {
  DataType type;
  DataType real;  // of one part
  std::uint32_t bytes;
  bool is_complex;
  std::string_view long_name;  // as NumPy and PyTorch have it
};

inline constexpr std::array<DataTypeTraits, 6> kDataTypes = {{
    {DataType::F16, DataType::F16, 2, false, "float16"},
    {DataType::BF16, DataType::BF16, 2, false, "bfloat16"},
    {DataType::F32, DataType::F32, 4, false, "float32"},
    {DataType::F64, DataType::F64, 8, false, "float64"},
    {DataType::C64, DataType::F32, 8, true, "complex64"},
    {DataType::C128, DataType::F64, 16, true, "complex128"},
}};

/// Throws for a value that is no DataType.
constexpr const DataTypeTraits& traits_of(DataType type) {
  for (const DataTypeTraits& traits : kDataTypes) {
    if (traits.type == type) {
      return traits;
    }
  }
  throw Error(Status::InvalidValue, "the value is no DataType");
}

}  // namespace einloom
