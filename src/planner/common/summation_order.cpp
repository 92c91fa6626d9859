#include "planner/common/summation_order.hpp"

#include <algorithm>

#include "launch/device_model.hpp"
#include "planner/common/runs.hpp"

namespace einloom::detail {
namespace {

// Whether the input's runs along its free modes are too short to fill sectors by themselves.
bool needs_contiguous_depth(const Problem& problem, Tensor input) {
  const Tiling free{{in_memory_order(problem.free_modes(input), input), 64}, {}};
  const Tiling depth{{in_memory_order(problem.k, input), 64}, {}};
  const int64_t alone = contiguous_run(input, free, {});
  return alone * problem.bytes_per_element(input) < kSectorBytes &&
         contiguous_run(input, free, depth) > alone;
}

int64_t run_bytes(const Problem& problem, Tensor input, const Tiling& depth) {
  const Tiling free{{in_memory_order(problem.free_modes(input), input), 64}, {}};
  const int64_t run = contiguous_run(input, free, depth) * problem.bytes_per_element(input);
  return std::min<int64_t>(run, kSectorBytes);
}

// A box that gives both inputs about a sector. A small output leaves room for a deeper one.
Tiling two_axis_path(const Problem& problem, Tensor leader) {
  const int bytes = std::max(problem.bytes_per_element(kA), problem.bytes_per_element(kB));
  const bool small_output = total_extent(problem.m) + total_extent(problem.n) <= 64;
  const int depth = std::min((small_output ? 256 : 128) / bytes, kSplitUnit);
  const int inner_box = depth >= 32 ? 8 : 4;
  const int outer_box = depth / inner_box;
  return AxisDealer(problem.k, leader, other_input(leader)).deal(inner_box, outer_box, true);
}

}  // namespace

SummationOrder SummationOrder::split(int64_t count) const {
  SummationOrder result = *this;
  result.split_length = round_up(ceil_div(length(), count), kSplitUnit);
  result.splits = ceil_div(length(), result.split_length);
  return result;
}

SummationOrder unsplit_order(const Problem& problem) {
  Tensor leader = tensor_bytes(problem, kA) >= tensor_bytes(problem, kB) ? kA : kB;
  if (!needs_contiguous_depth(problem, leader) &&
      needs_contiguous_depth(problem, other_input(leader))) {
    leader = other_input(leader);
  }
  const Tensor follower = other_input(leader);
  const int typical_depth = 128 / problem.bytes_per_element(leader);
  const Tiling single{{problem.depth_along(leader), typical_depth}, {}};
  if (problem.formula.is_chained || !needs_contiguous_depth(problem, follower) ||
      problem.k.size() < 2) {
    return {single};
  }
  const Tiling both = two_axis_path(problem, leader);
  const bool pays = !both.outer.modes.empty() &&
                    run_bytes(problem, follower, both) > run_bytes(problem, follower, single) &&
                    both.tiles() * both.positions() / 3 <= both.extent() / 2;
  return {pays ? both : single};
}

}  // namespace einloom::detail
