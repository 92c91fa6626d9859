// Predicts the time of a sliced contraction, on data that passes its guard.
#pragma once

#include "planner/sliced/scheme.hpp"

namespace einloom::detail::sliced {

// Of the product kernel, over all slabs.
double product_seconds(const Problem& problem, const Scheme& scheme, const SlicedVariant& variant,
                       const DeviceModel& device);

// Of all other kernels.
double passes_seconds(const Problem& problem, const Scheme& scheme, const DeviceModel& device);

}  // namespace einloom::detail::sliced
