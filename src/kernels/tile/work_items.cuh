// From a block's turn to its tile.
#pragma once

#include "kernels/common/indexing.cuh"
#include "kernels/tile/view.cuh"

namespace einloom::kernels {

// The number that the work item would have without groups.
template <class Index>
EINLOOM_DEVICE Index ungrouped(const LayoutView& layout, Index index) {
  const BatchGroups& groups = layout.batch_groups;
  if (groups.width.value == 1) {
    return index;
  }
  const auto [group, within] = divide(index, groups.work_items);
  const auto [tile, entry] =
      divide(within, group == static_cast<Index>(groups.last) ? groups.last_width : groups.width);
  return index - within + entry * static_cast<Index>(layout.schedule.tiles_per_batch.value) + tile;
}

// Calls `function` with the work item.
template <class Function>
EINLOOM_DEVICE void with_work_item(const LayoutView& layout, u64 index, Function function) {
  with_index_type(layout, [&]<class Index>(Index) {
    function(work_item(layout, ungrouped(layout, static_cast<Index>(index))));
  });
}

}  // namespace einloom::kernels
