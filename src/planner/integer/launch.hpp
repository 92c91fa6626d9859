// Shares out a problem among the threads of the integer kernel.
#pragma once

#include "kernels/integer/layout.hpp"
#include "planner/common/family.hpp"
#include "planner/common/layout_parts.hpp"

namespace einloom::detail::integer {

// By the type of their sums.
inline constexpr std::array kBuiltins = {kernels::kWrappingSum, ElementType::F32, ElementType::F64,
                                         ElementType::C64, ElementType::C128};

KernelSpec spec_of(ElementType sum);

DataType sum_type_of(const Problem& problem);

// Into how many parts each sum is split, so that a few long ones fill the device.
int64_t parts_for(const Problem& problem, const DeviceModel& device, std::size_t workspace_limit);

// With several parts, a second launch adds them up.
std::vector<Launch> launches_for(const Problem& problem, int64_t parts, const DeviceModel& device);

}  // namespace einloom::detail::integer
