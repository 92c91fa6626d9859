#include "planner/box/split_passes.hpp"

#include <algorithm>

namespace einloom::detail::box {

std::pair<Piece, Piece> split_passes(const Problem& problem, int64_t splits) {
  const TensorInfo sums{true, problem.compute_type()};
  Piece first{problem, {Binding::Role::Intermediate}};
  first.problem.tensors[kC] = {};
  first.problem.tensors[kD] = sums;
  first.binding.workspace_offsets[kD] = 0;
  Modes modes;
  int64_t stride = 1;
  for (const Mode& output : problem.output_modes()) {
    modes.push_back({output.extent, {stride, 0, output.stride[kC], output.stride[kD]}});
    for (const auto list : {&Problem::m, &Problem::n, &Problem::batch}) {
      const auto found = std::find((problem.*list).begin(), (problem.*list).end(), output);
      if (found != (problem.*list).end()) {
        (first.problem.*list)[found - (problem.*list).begin()].stride = {
            output.stride[kA], output.stride[kB], 0, stride};
      }
    }
    stride *= output.extent;
  }
  modes.push_back({splits, {stride, 0, 0, 0}});
  Piece second{{{Kind::Reduction, problem.formula.with_b},
                {{sums, {}, problem.tensors[kC], problem.tensors[kD]}},
                modes},
               {}};
  second.problem.formula.is_gauged = std::exchange(first.problem.formula.is_gauged, false);
  second.binding.workspace_offsets[kA] = 0;
  return {first, second};
}

}  // namespace einloom::detail::box
