// Lets neighbouring portions share the results that they have in common.
#pragma once

#include "network/schedule.hpp"

namespace einloom::detail::network {

// Puts first, to change fastest, the cuts that the least work depends on. The chunks are final.
void order_cuts(Schedule& schedule);

// Runs steps only when a cut that they depend on moves, as far as their results fit in the limit.
// Unless it `nests`, a step runs once or in every portion.
void hoist_steps(Schedule& schedule, double limit, bool nests);

}  // namespace einloom::detail::network
