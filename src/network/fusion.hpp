// Chooses the groups of steps that run as one.
#pragma once

#include <functional>
#include <span>

#include "network/schedule.hpp"

namespace einloom::detail::network {

// In seconds, with the layouts that the schedule has at that moment.
struct FusionModel {
  std::function<double(const Step&)> alone;
  // The last step makes the result. Nothing if the steps cannot run as one.
  std::function<std::optional<double>(std::span<const Step>)> together;
};

// Whether any intermediate is large enough, and of a type, to be worth keeping on the chip.
bool has_large_intermediate(const Schedule& schedule);

// Whether such an intermediate also lies between two steps of little arithmetic.
bool has_steps_to_join(const Schedule& schedule);

// It must be whole in every portion.
bool is_sparse_constant(const Schedule& schedule, int value);
bool has_sparse_constant(const Schedule& schedule);

// Puts each group's steps next to each other, and marks all but the last as inner. The result of a
// group may get another layout. Returns the predicted time of all steps.
double fuse_steps(Schedule& schedule, const FusionModel& model);

// The values that a group reads from memory, in the order in which its steps name them.
Indices inputs_of(std::span<const Step> group);

}  // namespace einloom::detail::network
