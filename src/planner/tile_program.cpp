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
  // Single 16-bit elements pass through registers, which favours other shapes.
  std::optional<Candidate> stand_in = scope.jit || is_16_bit(scope.problem.type(kA))
                                          ? std::nullopt
                                          : realigned(unaligned, candidate);
  if (!stand_in) {
    stand_in = rank_candidates(unaligned, order, Effort::Quick)[0];
  }
  return {route_of(scope, candidate), route_of(unaligned, *stand_in)};
}

}  // namespace einloom::detail
