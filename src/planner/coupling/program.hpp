// Turns a group with a sparse constant into the coupling kernel's list of ops.
#pragma once

#include <memory>

#include "kernels/coupling/layout.hpp"
#include "problem/group.hpp"

namespace einloom::detail::coupling {

// Null if the group has no constant, or exceeds a limit of the layout.
std::shared_ptr<kernels::CouplingLayout> write_layout(const Group& group);

}  // namespace einloom::detail::coupling
