// The ways to cut a tile's rows, columns and depth.
#pragma once

#include "planner/common/summation_order.hpp"

namespace einloom::detail::tile {

// The modes that an input shares with D alone.
class FreeSide {
 public:
  FreeSide(const Problem& problem, Tensor input);

  // Up to `most` tilings of at most `capacity` positions, the most promising first.
  std::vector<SharedTiling> tilings(int capacity, std::size_t most) const;

  // Tilings whose inner axis is one mode, so that no tile crosses its end. Those that start with
  // the input's contiguous mode suit a tensor map, and those that start with D's let a warp store
  // longer runs.
  std::vector<SharedTiling> cut_tilings(int capacity, bool for_tensor_map) const;

 private:
  double cost(const Tiling& tiling, int capacity) const;
  Tiling two_axes(int inner_box, int capacity) const;

  const Problem& problem_;
  Tensor input_;
  Modes by_input_;
  AxisDealer dealer_;
  Tiling depth_;
  Tiling other_side_;
  bool input_is_larger_;
};

// The tilings of K that follow the order, for an MMA that takes `unit` positions at a time.
std::vector<SharedTiling> depth_tilings(const SummationOrder& order, int element_bytes, int unit);

}  // namespace einloom::detail::tile
