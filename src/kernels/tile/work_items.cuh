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

// The block's first work item from `index` on whose batch entry is not skipped. Only built-in
// kernels of wide types serve a batch under a condition.
template <TileVariant V>
EINLOOM_DEVICE u64 wanted_item(const LayoutView& layout, const Arguments& arguments, u64 index) {
  if (!kSpecialized && bytes_of(V.a) > 2 && arguments.condition != Condition::Always &&
      layout.batch.mode_count != 0) {
    EINLOOM_NO_UNROLL
    for (; index < layout.schedule.work_items; index += ptx::block_count()) {
      const Schedule& schedule = layout.schedule;
      const u64 entry = divide(ungrouped(layout, index), schedule.tiles_per_batch).quotient;
      if (!is_skipped(arguments, divide(entry, schedule.batches).remainder)) {
        break;
      }
    }
  }
  return index;
}

}  // namespace einloom::kernels
