// Plans the chain kernel, which has one form for each problem.
#pragma once

#include "kernels/pedantic/layout.hpp"
#include "planner/common/family.hpp"
#include "planner/common/layout_parts.hpp"

namespace einloom::detail::pedantic {

// By the type of their sums.
inline constexpr std::array kBuiltins = {ElementType::F32, ElementType::F64, ElementType::C64,
                                         ElementType::C128};

KernelSpec spec_of(ElementType sum);

Strategy chain_strategy(const Problem& problem, const DeviceModel& device);

}  // namespace einloom::detail::pedantic
