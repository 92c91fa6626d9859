// The first decision: the algorithm, the kernel family and the summation order. It depends on the
// problem, the math request, the device model and the workspace limit alone, so that JIT and kernel
// rank change no bit.
#pragma once

#include <variant>

#include "planner/box/candidate.hpp"
#include "planner/candidate.hpp"
#include "planner/math_request.hpp"
#include "planner/repacking.hpp"
#include "planner/sliced/scheme.hpp"

namespace einloom::detail {

constexpr bool makes_copies(Algorithm algorithm) {
  return algorithm == Algorithm::Tgett || algorithm == Algorithm::Ttgt;
}

struct Strategy {
  struct Tiled {
    Repacking repacking;
    SummationOrder order;
    Candidate builtin;  // what a quick search finds
  };

  struct Streamed {
    box::Candidate model;  // whose order every stream kernel follows
    box::Candidate builtin;
  };

  struct Sliced {
    sliced::Scheme scheme;
    std::optional<Tiled> native;  // for data that fails the guard
  };

  struct Chained {};

  std::variant<std::monostate, Streamed, Tiled, Sliced, Chained> method;  // a map needs no decision
  Algorithm algorithm = Algorithm::Gett;
  std::size_t workspace_bytes = 0;
  double predicted_seconds = 0;
};

// Throws if the algorithm does not apply, or does not fit in the workspace.
Strategy choose_strategy(const Problem& problem, const DeviceModel& device, Algorithm algorithm,
                         std::size_t workspace_limit, const MathRequest& math);

bool may_add_atomically(const PlanningScope& scope, const MathRequest& math);

// What choose_strategy() chooses among. The first gives up to `most`, the fastest first, and the
// others nothing if they do not apply or fit.
std::vector<Strategy> stream_strategies(const Problem& problem, const DeviceModel& device,
                                        std::size_t workspace_limit, std::size_t most);
std::optional<Strategy> tile_strategy(const Problem& problem, const DeviceModel& device,
                                      std::size_t workspace_limit, const Copied& copied,
                                      const MathRequest& math = {});
std::optional<Strategy> sliced_strategy(const Problem& problem, const DeviceModel& device,
                                        std::size_t workspace_limit, const MathRequest& math);

}  // namespace einloom::detail
