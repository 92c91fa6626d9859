// The ragged kernels. All are built in, since a program's blocks change from step to step.
#pragma once

#include <array>

#include "kernels/ragged/layout.hpp"
#include "launch/element_type.hpp"
#include "launch/kernel_spec.hpp"

namespace einloom::detail::ragged {

using kernels::RaggedVariant;

constexpr std::array kTypes = {ElementType::F32, ElementType::F64, ElementType::C64,
                               ElementType::C128};

// A large block moves registers from its loading warps to the others.
constexpr bool has_large_blocks(int arch) { return arch == 90; }

// Only sm_90's FP64 tensor cores keep up with FP32 arithmetic.
constexpr RaggedVariant variant_for(ElementType type, bool is_large, int arch) {
  return {type, is_large, arch == 90 || type == ElementType::F64 || type == ElementType::C128};
}

inline KernelSpec product_spec(const RaggedVariant& variant) {
  return {"kernels/ragged/entry.cuh",
          "RAGGED_PRODUCT",
          {{"type", variant.type},
           {"is_large", variant.is_large},
           {"uses_tensor_cores", variant.uses_tensor_cores}}};
}

inline KernelSpec list_spec(ElementType type) {
  return {"kernels/ragged/entry.cuh", "RAGGED_LIST", {{"type", type}}};
}

}  // namespace einloom::detail::ragged
