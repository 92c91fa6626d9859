// Turns a candidate into what a kernel launch needs. No GPU is involved yet.
#pragma once

#include <optional>

#include "einloom/tensor_map.hpp"
#include "planner/candidate.hpp"
#include "problem/call.hpp"

namespace einloom::detail {

struct TileLaunch {
  Variant variant;
  kernels::TileLayout layout;
  std::array<std::optional<TensorMapBuilder>, 2> tensor_maps;
  unsigned blocks;
  unsigned shared_bytes;
  Tensor row_input;
  PerTensor<int> alignment_bytes;  // that each tensor's origin must have

  bool accepts(const Problem& problem, const Call& call) const;
  kernels::Arguments arguments(const Problem& problem, const Call& call) const;
};

struct FinishLaunch {
  Variant variant;
  kernels::FinishLayout layout;
  unsigned blocks;

  static kernels::Arguments arguments(const Problem& problem, const Call& call);
};

TileLaunch tile_launch(const PlanningScope& scope, const Candidate& candidate);

// Adds the partial sums that the candidate leaves; without any, computes beta * C.
FinishLaunch finish_launch(const PlanningScope& scope, const Candidate& candidate);

kernels::Arguments make_arguments(const PerTensor<const void*>& pointers, const Call& call);

kernels::Divisor make_divisor(int64_t value);
kernels::SmallDivisor make_small_divisor(int64_t value);

}  // namespace einloom::detail
