#include "planner/tile_program.hpp"

#include "planner/planner.hpp"

namespace einloom::detail {
namespace {

TileProgram::Route route_of(const PlanningScope& scope, const Candidate& candidate) {
  return {tile_launch(scope, candidate), finish_launch(scope, candidate)};
}

}  // namespace

TileProgram make_tile_program(const PlanningScope& scope, const SummationOrder& order,
                              const Candidate& candidate) {
  const PlanningScope unaligned(scope.problem, scope.device, false, false);
  return {route_of(scope, candidate), route_of(unaligned, rank_candidates(unaligned, order)[0])};
}

}  // namespace einloom::detail
