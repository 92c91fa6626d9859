// The map, copy and stream kernels that are compiled with the library.
#pragma once

#include <bit>

#include "kernels/box/layout.hpp"
#include "planner/common/layout_parts.hpp"
#include "planner/common/variant_list.hpp"

namespace einloom::detail::box {

using kernels::BoxKernel;
using kernels::BoxVariant;

// The sums that a thread of a stream kernel has room for.
struct StreamShape {
  kernels::u32 rows;
  kernels::u32 columns;
};

// Kernels for Any type have only the first.
constexpr std::array<StreamShape, 4> kStreamShapes = {{{1, 1}, {4, 4}, {2, 4}, {4, 2}}};

constexpr BoxVariant builtin_map(ElementType computed) {
  return {BoxKernel::Map,
          ElementType::Any,
          ElementType::Any,
          computed,
          kernels::kMaxBoxThreads,
          1,
          1,
          4};
}

// It serves all types of that size.
constexpr BoxVariant builtin_copy(int element_bytes) {
  constexpr std::array kTypes = {ElementType::F16, ElementType::F32, ElementType::F64,
                                 ElementType::C128};
  const ElementType type = kTypes.at(std::countr_zero(static_cast<unsigned>(element_bytes)) - 1);
  return {BoxKernel::Copy,         type, type, type,
          kernels::kMaxBoxThreads, 1,    1,    element_bytes <= 4 ? 5U : 6U};
}

constexpr BoxVariant builtin_stream(ElementType input, ElementType sum, StreamShape shape) {
  const kernels::u32 sum_bytes = shape.rows * shape.columns * bytes_of(sum);
  const kernels::u32 blocks =
      input != ElementType::Any && sum_bytes <= 64 ? 3 : (sum_bytes <= 128 ? 2 : 1);
  return {BoxKernel::Stream,       input,      input,         sum,
          kernels::kMaxBoxThreads, shape.rows, shape.columns, blocks};
}

inline constexpr auto kBuiltins = [] {
  VariantList<BoxVariant, 48> all;
  for (const DataTypeTraits& traits : kDataTypes) {
    const ElementType type = element_type(traits.type);
    const ElementType sum = bytes_of(type) == 2 ? ElementType::F32 : type;
    for (const StreamShape shape : kStreamShapes) {
      all.push_back(builtin_stream(type, sum, shape));
    }
    if (sum == type) {
      all.push_back(builtin_stream(ElementType::Any, sum, kStreamShapes[0]));
      all.push_back(builtin_map(sum));
    }
  }
  for (const int element_bytes : {2, 4, 8, 16}) {
    all.push_back(builtin_copy(element_bytes));
  }
  return all;
}();

}  // namespace einloom::detail::box
