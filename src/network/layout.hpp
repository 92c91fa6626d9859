#pragma once

#include <functional>

#include "network/schedule.hpp"

namespace einloom::detail::network {

// Of a step with the layouts that the schedule has at that moment.
using PredictSeconds = std::function<double(const Step&)>;

// Orders the indices of each intermediate to suit the step that reads it.
void choose_layouts(Schedule& schedule);

// Tries other orders for the large intermediates between two steps that are not fused.
void refine_layouts(Schedule& schedule, const PredictSeconds& predict);

}  // namespace einloom::detail::network
