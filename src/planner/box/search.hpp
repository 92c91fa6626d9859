#pragma once

#include "planner/box/scope.hpp"

namespace einloom::detail::box {

// The few best boxes of each size, by a rough count of their traffic. Never empty.
std::vector<Box> promising_boxes(const Scope& scope, bool may_split);

}  // namespace einloom::detail::box
