// Turns a scheme into the launches of its kernels.
#pragma once

#include "planner/common/draft.hpp"
#include "planner/sliced/scheme.hpp"

namespace einloom::detail::sliced {

KernelSpec spec_of(const SlicedVariant& variant);

// All but those of native arithmetic, which follow unless the recipe falls back to TF32.
void add_steps(const Problem& problem, const Scheme& scheme, const SlicedVariant& product,
               const DeviceModel& device, Draft& draft);

ListedKernel list_product(const Scheme& scheme, const Product& product, const DeviceModel& device);

}  // namespace einloom::detail::sliced
