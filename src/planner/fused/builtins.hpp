// The fused kernels that are compiled with the library. A JIT kernel has one of the same variants.
#pragma once

#include "kernels/fused/layout.hpp"
#include "planner/common/layout_parts.hpp"

namespace einloom::detail::fused {

using kernels::FusedVariant;

inline constexpr std::array<FusedVariant, 6> kBuiltins = {{{ElementType::F32, 0},
                                                           {ElementType::F64, 0},
                                                           {ElementType::C64, 0},
                                                           {ElementType::C128, 0},
                                                           {ElementType::F32, 1},
                                                           {ElementType::F64, 1}}};

// Held sums need the registers that only sm_90's loader warps can give away.
constexpr bool runs_on(const FusedVariant& variant, int arch) {
  return variant.holds_sums == 0 || (arch == 90 && !is_complex(variant.type));
}

inline KernelSpec spec_of(const FusedVariant& variant) {
  return {"kernels/fused/entry.cuh",
          "FUSED",
          {{"type", variant.type}, {"holds_sums", variant.holds_sums}}};
}

}  // namespace einloom::detail::fused
