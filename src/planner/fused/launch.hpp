#pragma once

#include "planner/fused/arrangement.hpp"

namespace einloom::detail::fused {

// Of a built-in kernel, which with splits writes packed partial sums to the scratch. Nothing if the
// candidate exceeds shared memory or a limit of the layout.
std::optional<Launch> make_launch(const Scope& scope, const Candidate& candidate,
                                  const Arrangement& arrangement, bool conjugate_c);

}  // namespace einloom::detail::fused
