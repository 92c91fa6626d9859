// The arguments of one execution, and of each pass within it.
#pragma once

#include <optional>
#include <span>

#include "einloom/plan.hpp"
#include "kernels/common/arguments.hpp"
#include "problem/problem.hpp"

namespace einloom::detail {

// A tensor that is not read has a null pointer. In a map, an unread A counts as 1, which makes a
// fill with alpha; where something is summed, it counts as a sum of no terms.
struct Call {
  Scalar alpha;
  Scalar b_factor;  // in a map
  Scalar beta;      // of C
  PerTensor<const void*> pointers;
  Workspace workspace;
  Stream stream;
  // On a GPU, the kernel that writes D runs once with each of these, if there are any.
  std::span<const kernels::Gauge> gauges = {};
  // A group's inputs after A and B.
  std::span<const void* const> more_inputs = {};

  bool touches(Tensor tensor) const { return pointers[tensor] != nullptr; }

  // Where the normalized indices are all 0; null for a tensor that is not touched.
  char* origin(const Problem& problem, Tensor tensor) const {
    if (!touches(tensor)) {
      return nullptr;
    }
    return const_cast<char*>(static_cast<const char*>(pointers[tensor])) +
           problem.tensors[tensor].origin * problem.bytes_per_element(tensor);
  }
};

// How a pass gets its arguments from those of the whole.
struct Binding {
  enum class Role {
    Plain,
    Accumulate,    // adds to what an earlier pass has left in D
    Fill,          // writes `fill`, and reads nothing
    Intermediate,  // writes to the workspace, with alpha 1 and beta 0
  };

  Role role = Role::Plain;
  Scalar fill = 0;
  Tensor source_of_a = kA;
  PerTensor<std::optional<std::size_t>> workspace_offsets = {};  // of the tensors that lie there
  std::size_t scratch_offset = 0;  // where the pass's own workspace starts

  // Nothing if the pass has no work in this call.
  std::optional<Call> apply(const Call& whole) const;
};

}  // namespace einloom::detail
