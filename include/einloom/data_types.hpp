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
  bool is_integer = false;     // Bool too
  bool is_signed = true;
};

/// The floating types.
inline constexpr std::array<DataTypeTraits, 6> kDataTypes = {{
    {DataType::F16, DataType::F16, 2, false, "float16"},
    {DataType::BF16, DataType::BF16, 2, false, "bfloat16"},
    {DataType::F32, DataType::F32, 4, false, "float32"},
    {DataType::F64, DataType::F64, 8, false, "float64"},
    {DataType::C64, DataType::F32, 8, true, "complex64"},
    {DataType::C128, DataType::F64, 16, true, "complex128"},
}};

inline constexpr std::array<DataTypeTraits, 9> kIntegerTypes = {{
    {DataType::Bool, DataType::Bool, 1, false, "bool", true, false},
    {DataType::U8, DataType::U8, 1, false, "uint8", true, false},
    {DataType::I8, DataType::I8, 1, false, "int8", true, true},
    {DataType::U16, DataType::U16, 2, false, "uint16", true, false},
    {DataType::I16, DataType::I16, 2, false, "int16", true, true},
    {DataType::U32, DataType::U32, 4, false, "uint32", true, false},
    {DataType::I32, DataType::I32, 4, false, "int32", true, true},
    {DataType::U64, DataType::U64, 8, false, "uint64", true, false},
    {DataType::I64, DataType::I64, 8, false, "int64", true, true},
}};

/// The first type for which `is_wanted(traits)` holds, or null.
template <class IsWanted>
constexpr const DataTypeTraits* find_data_type(IsWanted is_wanted) {
  for (const DataTypeTraits& traits : kDataTypes) {
    if (is_wanted(traits)) {
      return &traits;
    }
  }
  for (const DataTypeTraits& traits : kIntegerTypes) {
    if (is_wanted(traits)) {
      return &traits;
    }
  }
  return nullptr;
}

/// Throws for a value that is no DataType.
constexpr const DataTypeTraits& traits_of(DataType type) {
  if (const DataTypeTraits* found =
          find_data_type([type](const DataTypeTraits& traits) { return traits.type == type; })) {
    return *found;
  }
  throw Error(Status::InvalidValue, "the value is no DataType");
}

}  // namespace einloom
