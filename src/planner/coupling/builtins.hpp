// The coupling kernels that are compiled with the library.
#pragma once

#include "kernels/coupling/layout.hpp"
#include "planner/common/layout_parts.hpp"

namespace einloom::detail::coupling {

inline constexpr std::array kBuiltins = {ElementType::F32, ElementType::F64, ElementType::C64,
                                         ElementType::C128};

inline KernelSpec spec_of(ElementType type) {
  return {"kernels/coupling/entry.cuh", "COUPLING", {{"type", type}}};
}

}  // namespace einloom::detail::coupling
