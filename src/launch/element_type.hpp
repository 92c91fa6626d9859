// Data types as the kernels number them.
#pragma once

#include <algorithm>

#include "einloom/data_types.hpp"
#include "kernels/common/types.hpp"

namespace einloom::detail {

using kernels::ElementType;

constexpr ElementType element_type(DataType type) {
  return static_cast<ElementType>(&traits_of(type) - kDataTypes.data());
}

// The kernels can include no table of the host's.
static_assert(std::all_of(kDataTypes.begin(), kDataTypes.end(), [](const DataTypeTraits& traits) {
  const ElementType element = element_type(traits.type);
  return bytes_of(element) == traits.bytes && is_complex(element) == traits.is_complex;
}));
static_assert(element_type(DataType::F16) == ElementType::F16);

}  // namespace einloom::detail
