// The small kernels that are compiled with the library. A JIT kernel has one of the same variants.
#pragma once

#include "kernels/small/layout.hpp"
#include "planner/common/layout_parts.hpp"
#include "planner/common/variant_list.hpp"

namespace einloom::detail::small {

using kernels::SmallVariant;

struct Variant {
  bool copies;
  SmallVariant of_kernel;
};

// The sums of a thread. Kernels for Any type have only the first.
struct ThreadShape {
  int rows;
  int columns;
};

constexpr std::array<ThreadShape, 4> kThreadShapes = {{{1, 1}, {4, 1}, {2, 2}, {4, 4}}};

constexpr bool fits_registers(ThreadShape shape, ElementType sum) {
  constexpr unsigned kMostSumBytes = 128;
  return shape.rows * shape.columns * bytes_of(sum) <= kMostSumBytes;
}

constexpr ElementType usual_sum_of(ElementType input) {
  return bytes_of(input) == 2 ? ElementType::F32 : input;
}

inline constexpr auto kBuiltins = [] {
  VariantList<Variant, 32> all;
  for (const DataTypeTraits& traits : kDataTypes) {
    const ElementType type = element_type(traits.type);
    const ElementType sum = usual_sum_of(type);
    for (const ThreadShape shape : kThreadShapes) {
      if (fits_registers(shape, sum)) {
        all.push_back({false,
                       {type, sum, static_cast<kernels::u32>(shape.rows),
                        static_cast<kernels::u32>(shape.columns)}});
      }
    }
    if (sum == type) {
      all.push_back({false, {ElementType::Any, sum, 1, 1}});
      all.push_back({true, {ElementType::Any, sum, 1, 1}});
    }
  }
  return all;
}();

KernelSpec spec_of(const Variant& variant);

}  // namespace einloom::detail::small
