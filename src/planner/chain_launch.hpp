// Plans the chain kernel, which has one form for each problem.
#pragma once

#include "kernels/chain_layout.hpp"
#include "planner/launches.hpp"

namespace einloom::detail {

using ChainLaunch = PlainLaunch<kernels::ChainLayout>;

ChainLaunch chain_launch(const Problem& problem, const DeviceModel& device);

double chain_seconds(const Problem& problem, const DeviceModel& device);

}  // namespace einloom::detail
