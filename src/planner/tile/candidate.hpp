// One way to run a problem on a tile kernel, worked out far enough to predict its time.
#pragma once

#include <optional>
#include <string>

#include "kernels/tile/layout.hpp"
#include "planner/common/draft.hpp"
#include "planner/common/runs.hpp"
#include "planner/common/summation_order.hpp"
#include "planner/tile/variants.hpp"

namespace einloom::detail::tile {

using kernels::LoadMethod;

constexpr int kMaxStagingBuffers = 2;

// What all candidates of a problem share.
struct Scope {
  const Problem& problem;
  DeviceModel device;
  Arithmetic arithmetic;
  PerTensor<Alignment> alignments;
  PerTensor<double> bytes;  // see tensor_bytes()
  bool jit;

  Scope(const Problem& planned, const DeviceModel& target, bool specialize, bool aligned_pointers);

  bool is_large(Tensor tensor) const { return bytes[tensor] > device.lasting_l2_bytes(); }

  Scope with_jit(bool specialize) const {
    Scope scope = *this;
    scope.jit = specialize;
    return scope;
  }
};

// kernels::OperandLayout explains most fields.
struct InputAccess {
  LoadMethod method;
  int vector;
  bool k_major;
  bool outer_depth_first;
  bool tears_sectors;  // about half of the 16-byte copies are out of step with the sectors
  int line_bytes;
  int lines;
  int vectors_per_line;
  int lanes_along;
  int tile_bytes;
  TileRuns runs;
  TileRuns warp_runs;  // within one access of a warp
  bool passes_l1;

  bool lands_transposed() const { return outer_depth_first && vector > 1; }
  int lanes_across() const { return static_cast<int>(kernels::kLoaderThreads) / lanes_along; }
  int accesses_per_thread() const {
    return static_cast<int>(ceil_div(vectors_per_line, lanes_along) *
                            ceil_div(lines, lanes_across()));
  }
};

enum TileAxis : int { kRowInner, kRowOuter, kColumnInner, kColumnOuter };

// How threads share the vectors of an output tile, by OutputAccess::order.
struct OutputShares {
  std::array<int, 4> counts;
  std::array<int, 4> lanes;
  int rounds;
};

struct OutputAccess {
  std::array<TileAxis, 4> order;    // D's fastest first
  std::array<int, 4> staging_step;  // bytes, by TileAxis
  int staging_bytes;
  kernels::Pairing pairing;
  kernels::Twist twist;
  int vector;
  TileRuns runs;
  TileRuns warp_runs;   // within one store of a warp
  OutputShares shares;  // of the stores
  // What the banks need for one of a warp's writes to the staging buffer, and for one of its reads.
  int staging_passes;
  int draining_passes;
};

struct Candidate {
  TileVariant variant;
  Tensor row_input;
  SharedTiling rows;
  SharedTiling columns;
  SharedTiling depth;
  int64_t splits;
  int64_t steps_per_split;
  bool adds_atomically;
  std::array<InputAccess, 2> inputs;  // of the rows, then of the columns
  OutputAccess output;
  bool overlays_stages;
  int staging_buffers;  // more than one only with store warps
  // The input, 0 or 1, that each block loads only once. The grid is then a multiple of that side's
  // tiles, and those run fastest.
  std::optional<int> resident;
  int blocks_per_sm;
  int64_t blocks;
  kernels::SharedMap shared;
  int resident_offset;
  int shared_bytes;
  int64_t work_items;
  double predicted_seconds;

  const Tiling& side(int which) const { return which == 0 ? *rows : *columns; }
  Tensor input(int which) const { return which == 0 ? row_input : other_input(row_input); }

  const TiledAxis& axis(TileAxis which) const {
    return which % 2 == 0 ? side(which / 2).inner : side(which / 2).outer;
  }

  kernels::u32 storing_threads() const {
    return variant.shape.store_warps != 0 ? variant.shape.store_threads()
                                          : variant.shape.math_threads();
  }

  KernelCandidate describe() const;
  KernelKey key() const;
};

InputAccess input_access(const Scope& scope, Engine engine, Tensor input, const Tiling& free,
                         int capacity, const Tiling& depth);

// Needs the candidate's rows and columns.
OutputAccess output_access(const Scope& scope, const Candidate& candidate);

OutputShares output_shares(const Candidate& candidate, const OutputAccess& access, int vector,
                           int threads);

// Fills in `blocks`. False if the resident input cannot stay, or would not be used again.
bool size_grid(const Scope& scope, Candidate& candidate);

// Fills in the map of shared memory. False if not even two stages fit.
bool fit_shared_memory(const DeviceModel& device, Candidate& candidate);

}  // namespace einloom::detail::tile
