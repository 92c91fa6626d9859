// One way to run a problem on a map or stream kernel, worked out far enough to predict its time.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "planner/box/builtins.hpp"
#include "planner/box/scope.hpp"
#include "planner/box/thread_map.hpp"
#include "planner/common/draft.hpp"

namespace einloom::detail::box {

// With the box and the splits, the lanes of the summed modes fix the order of summation.
struct Shape {
  Box box;
  int threads;
  Lines products;  // a line per mode of the box, in Scope::lane_order; empty for a map
  int rows = 1;    // the sums that a thread has room for
  int columns = 1;
  int store_vector = 1;  // elements of D per store
};

// A tensor's part of the box in shared memory. That of D holds a stream kernel's sums.
struct Buffer {
  int offset = 0;
  int bytes = 0;
  int vector = 1;  // elements per copy
  kernels::CopyMethod method = kernels::CopyMethod::ThroughL1;
  int wavefronts = 0;  // per access by the walk that is not in this tensor's order

  bool passes_l1() const {
    return method != kernels::CopyMethod::PastL1 && method != kernels::CopyMethod::Covering;
  }
};

struct Candidate {
  Shape shape;
  ModeList tile_modes;
  ModeList step_modes;
  PerTensor<Lines> walks;  // as in kernels::BoxLayout
  PerTensor<Buffer> buffers;
  kernels::Place next_element{};  // within a vector of D
  int planes = 1;
  int plane_bytes = 0;
  int stage_bytes = 0;
  int64_t tiles = 1;
  int64_t steps = 1;
  int64_t steps_per_split = 1;
  bool persistent = false;  // a built-in stream kernel, whose blocks may take several tiles
  double predicted_seconds = 0;

  int64_t splits() const { return ceil_div(steps, steps_per_split); }
  // A pair of 16-bit elements in a vector counts once.
  int stores_per_thread() const {
    return product_of(walks[kD], &Line::rounds) * std::max(shape.store_vector / 2, 1);
  }
  int stages() const;
  int sums_offset() const;
  int corners_offset() const;
  int64_t blocks(const Scope& scope) const;

  // A map has C last in shared memory, so that a call which does not read it can do with less.
  int shared_bytes(bool with_c) const;

  int usual_shared_bytes(const Scope& scope) const {
    return shared_bytes(scope.usual_inputs.size() == scope.copied.size());
  }

  bool passes_registers(const Scope& scope, Tensor input) const {
    return buffers[input].method == kernels::CopyMethod::Scatter ||
           buffers[input].vector * scope.element_bytes(input) == 2;
  }

  // The blocks per SM that threads, registers and shared memory allow.
  int resident_blocks(const Scope& scope) const;

  KernelCandidate describe(const Scope& scope) const;
  KernelKey key(const Scope& scope) const;
};

// Whether the problem has built-in stream kernels of its own type, which come in more than one
// shape.
bool has_typed_kernels(const Problem& problem);

// Whether most of its calls are plain copies, which a built-in kernel of their own serves.
bool has_copy_kernel(const Scope& scope);

BoxVariant builtin_stream_for(const Problem& problem, const Shape& shape);

// A line for each of the modes along which the box has several positions.
Lines lines_of(const Scope& scope, const Box& box, const ModeList& modes);

// The most 16-bit elements that a JIT map can store at once, everywhere in D. Otherwise 1.
int widest_store(const Scope& scope, const Box& box);

// Shares the products among the threads, with at most rows x columns sums each. With a `model`, the
// summed modes keep its lanes.
Shape share_products(const Scope& scope, const Box& box, int threads, int rows, int columns,
                     const Shape* model);

// Lays out shared memory and the walks, with the sum unsplit. Nothing if a limit is exceeded.
std::optional<Candidate> arrange(const Scope& scope, Shape shape);

inline std::optional<Candidate> without_vector_stores(const Scope& scope, const Candidate& map) {
  return arrange(scope, {map.shape.box, map.shape.threads, {}});
}

}  // namespace einloom::detail::box
