// The table of families.
#pragma once

#include <span>

#include "planner/common/family.hpp"

namespace einloom::detail {

// In the order in which they are asked. A later one searches only if it may beat the earlier ones.
std::span<const Family* const> families();

}  // namespace einloom::detail
