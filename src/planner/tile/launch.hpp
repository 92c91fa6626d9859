// Turns a candidate into the launches that serve every call.
#pragma once

#include "planner/tile/candidate.hpp"

namespace einloom::detail::tile {

// The candidate serves the aligned calls, and a built-in kernel with its order the others.
void add_step(const Piece& pass, const Scope& scope, const SummationOrder& order,
              const Candidate& candidate, Draft& draft);

}  // namespace einloom::detail::tile
