#pragma once

#include "planner/box/scope.hpp"
#include "planner/common/ranking.hpp"

namespace einloom::detail::box {

constexpr int kMostUnrolledStores = 40;

// The few best boxes of each size, by a rough count of their traffic. Never empty.
std::vector<Box> promising_boxes(const Scope& scope, bool may_split, Effort effort);

// The boxes that follow from doubling or halving one along D's modes.
std::vector<Box> resized_boxes(const Scope& scope, const Box& box);

}  // namespace einloom::detail::box
