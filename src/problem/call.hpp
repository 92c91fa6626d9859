// The arguments of one execution.
#pragma once

#include "einloom/plan.hpp"
#include "problem/problem.hpp"

namespace einloom::detail {

struct Call {
  Scalar alpha;
  Scalar beta;
  PerTensor<const void*> pointers;  // as the user gave them
  Workspace workspace;
  Stream stream;

  bool touches(Tensor tensor) const { return tensor == kD || (tensor == kC ? beta : alpha) != 0.0; }

  // Where the normalized indices are all 0; null for a tensor that is not touched.
  char* origin(const Problem& problem, Tensor tensor) const {
    if (!touches(tensor)) {
      return nullptr;
    }
    return const_cast<char*>(static_cast<const char*>(pointers[tensor])) +
           problem.tensors[tensor].origin * problem.bytes_per_element(tensor);
  }
};

// Throws for whatever would make the call wrong on any back end. Allocates nothing otherwise.
void check_call(const Problem& problem, const Call& call, std::size_t required_workspace);

}  // namespace einloom::detail
