// Plans the finish kernel, which adds the partial sums of a split K.
#pragma once

#include <array>

#include "kernels/common/finish_layout.hpp"
#include "launch/device_model.hpp"
#include "planner/common/layout_parts.hpp"

namespace einloom::detail {

inline constexpr std::array<kernels::FinishVariant, 8> kFinishVariants = {{
    {ElementType::F32, ElementType::F16},
    {ElementType::F32, ElementType::BF16},
    {ElementType::F32, ElementType::F32},
    {ElementType::F64, ElementType::F32},
    {ElementType::F64, ElementType::F64},
    {ElementType::C64, ElementType::C64},
    {ElementType::C128, ElementType::C64},
    {ElementType::C128, ElementType::C128},
}};

KernelSpec spec_of(const kernels::FinishVariant& variant);

// The sums lie in the step's scratch, and `modes` are D's, in the order in which they are packed.
// With no splits, or in a call without inputs, the kernel computes beta * C.
Launch finish_launch(const Problem& problem, DataType sum_type, const Modes& modes, int64_t splits,
                     const DeviceModel& device);

}  // namespace einloom::detail
