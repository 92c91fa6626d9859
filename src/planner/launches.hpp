// Turns a candidate into what a kernel launch needs. No GPU is involved yet.
#pragma once

#include <optional>

#include "planner/candidate.hpp"
#include "problem/call.hpp"

namespace einloom::detail {

// A 16-bit tensor for TMA with the 128-byte swizzle. Unused dimensions have extent 1.
struct TensorMapShape {
  std::array<std::uint64_t, kernels::kTensorMapRank> extents;
  std::array<std::uint64_t, kernels::kTensorMapRank> stride_bytes;
  std::array<std::uint32_t, kernels::kTensorMapRank> box;
};

struct TileLaunch {
  Variant variant;
  kernels::TileLayout layout;
  std::array<std::optional<TensorMapShape>, 2> tensor_maps;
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

// Adds the partial sums that the candidate leaves; without a candidate, computes beta * C.
FinishLaunch finish_launch(const PlanningScope& scope, const Candidate* candidate);

kernels::Divisor make_divisor(int64_t value);
kernels::SmallDivisor make_small_divisor(int64_t value);

}  // namespace einloom::detail
