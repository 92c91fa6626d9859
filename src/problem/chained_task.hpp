// Pedantic's view of an operation, in which the labels order the sum and the strides do not.
#pragma once

#include <memory>

#include "problem/task.hpp"

namespace einloom::detail {

// The task itself if it adds up no terms, or does so with operators or types that a contraction
// lacks. Its signature names the order, so that the two never share a plan.
std::shared_ptr<const Task> chained(const std::shared_ptr<const Task>& task);

}  // namespace einloom::detail
