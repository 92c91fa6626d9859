// What the box family decides for a problem, and how it then chooses its kernels.
#pragma once

#include "planner/box/candidate.hpp"
#include "planner/common/family.hpp"

namespace einloom::detail::box {

// All kernels of a map give the same bits, so there is nothing to decide.
Strategy map_strategy();

struct StreamMethod final : Method {
  Candidate model;  // whose order every kernel follows
  Candidate builtin;

  Draft write(const Piece& pass, const GpuRequest& request) const override;
  std::string arithmetic(const Problem& problem) const override {
    return plain_arithmetic(problem);
  }
};

// Up to `most`, the fastest first.
std::vector<Strategy> stream_strategies(const Inquiry& inquiry, std::size_t most);

}  // namespace einloom::detail::box
