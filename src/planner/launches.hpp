// Turns a candidate into what a kernel launch needs. No GPU is involved yet.
#pragma once

#include <optional>

#include "einloom/tensor_map.hpp"
#include "planner/candidate.hpp"
#include "problem/call.hpp"

namespace einloom::detail {

kernels::Arguments make_arguments(const PerTensor<const void*>& pointers, const Call& call);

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
  unsigned shared_bytes;

  static kernels::Arguments arguments(const Problem& problem, const Call& call);
};

// A built-in kernel that takes the four tensors as they are, with the row input first.
template <class Layout>
struct PlainLaunch {
  Variant variant;
  Layout layout;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  Tensor row_input;

  kernels::Arguments arguments(const Problem& problem, const Call& call) const {
    return make_arguments(
        {call.origin(problem, row_input), call.origin(problem, other_input(row_input)),
         call.origin(problem, kC), call.origin(problem, kD)},
        call);
  }
};

TileLaunch tile_launch(const PlanningScope& scope, const Candidate& candidate);

// Adds the partial sums that the candidate leaves; without any, computes beta * C.
FinishLaunch finish_launch(const PlanningScope& scope, const Candidate& candidate);

// `modes` are D's, in the order in which the partial sums are packed.
FinishLaunch finish_launch(const Problem& problem, DataType sum_type, const Modes& modes,
                           int64_t splits, const DeviceModel& device);

struct WorkCounts {
  int64_t row_tiles;
  int64_t column_tiles;
  int64_t batches;
  int64_t splits;
};

kernels::Schedule make_schedule(const WorkCounts& counts, int64_t width, int64_t steps,
                                int64_t steps_per_split);

// Tiles that run at the same time share inputs through L2, which a square patch does best.
int64_t square_band_width(int64_t column_tiles, int64_t blocks, int64_t rows, int64_t columns);

kernels::Divisor make_divisor(int64_t value);
kernels::SmallDivisor make_small_divisor(int64_t value);

}  // namespace einloom::detail
