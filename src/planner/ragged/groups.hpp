// The groups as the product kernel takes them.
#pragma once

#include "kernels/ragged/layout.hpp"
#include "sparse/axes.hpp"

namespace einloom::detail::ragged {

// An axis of too many modes keeps all but the first two apart.
inline std::size_t further_modes(const sparse::Axis& axis) {
  return axis.size() > kernels::kDirectModes ? axis.size() - (kernels::kDirectModes - 1) : 0;
}

struct ShapedGroup {
  sparse::Group group;
  sparse::GroupShape shape;
  bool is_local;
  std::int64_t table_bytes;  // what a block copies to shared memory
  bool keeps_pointers;       // of scattered tensors, after those bytes
};

// Those that have a depth. A group of many blocks is cut into parts that are local, unless those
// would be narrower than a tile.
std::vector<ShapedGroup> shaped_groups(const sparse::Step& step, const sparse::ProductAxes& axes);

}  // namespace einloom::detail::ragged
