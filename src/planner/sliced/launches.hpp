// Turns a scheme into the launches of its kernels.
#pragma once

#include <variant>

#include "planner/launches.hpp"
#include "planner/sliced/scheme.hpp"
#include "problem/task.hpp"

namespace einloom::detail::sliced {

using SliceLaunch = PlainLaunch<kernels::SliceLayout>;
using ProductLaunch = PlainLaunch<kernels::ProductLayout>;

struct Step {
  Piece pass;
  kernels::Condition condition;
  std::variant<SliceLaunch, ProductLaunch, FinishLaunch> launch;
};

// All but those of native arithmetic, which follow unless the method falls back to TF32.
std::vector<Step> make_steps(const Problem& problem, const Scheme& scheme, const Variant& product,
                             const DeviceModel& device);

KernelCandidate describe(const Scheme& scheme, const Product& product, const DeviceModel& device);

}  // namespace einloom::detail::sliced
