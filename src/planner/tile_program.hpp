// The launches that together serve every call of one contraction on a tile kernel.
#pragma once

#include <string>

#include "planner/launches.hpp"

namespace einloom::detail {

struct TileProgram {
  // A tile kernel, and the kernel that adds its splits or, if A is not read, stands in for it.
  struct Route {
    TileLaunch tile;
    FinishLaunch finish;
  };

  Route aligned;
  // A built-in kernel with the same summation order, for pointers that `aligned` does not accept.
  Route unaligned;
};

TileProgram make_tile_program(const PlanningScope& scope, const SummationOrder& order,
                              const Candidate& candidate);

}  // namespace einloom::detail
