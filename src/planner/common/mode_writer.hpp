// Appends axes to a layout's list of modes.
#pragma once

#include "planner/common/layout_parts.hpp"
#include "planner/common/tiling.hpp"

namespace einloom::detail {

// Indices below this still fit in 31 bits after a tile's padding is added.
constexpr int64_t kNarrowLimit = (int64_t{1} << 31) - 1024;

class ModeWriter {
 public:
  ModeWriter(const Problem& problem, Tensor row_input, kernels::LayoutMode* modes)
      : problem_(problem), source_{row_input, other_input(row_input), kC, kD}, modes_(modes) {}

  // From now on D stands for the workspace, in which the axes are packed as they are appended.
  void pack_output(int sum_bytes) { packed_stride_ = sum_bytes; }
  int64_t packed_bytes() const { return packed_stride_; }

  bool wide() const { return wide_; }

  kernels::Axis append(const Modes& modes) {
    const int64_t extent = total_extent(modes);
    const kernels::Axis axis{static_cast<kernels::u64>(extent), count_,
                             static_cast<kernels::u32>(modes.size())};
    wide_ = wide_ || extent >= kNarrowLimit;
    for (const Mode& mode : modes) {
      kernels::LayoutMode& entry = modes_[count_++];
      entry.extent = make_divisor(mode.extent);
      for (const Tensor slot : kTensors) {
        entry.stride[slot] = mode.stride[source_[slot]] * problem_.bytes_per_element(source_[slot]);
      }
      if (packed_stride_ != 0 && mode.stride[kD] != 0) {
        entry.stride[kD] = packed_stride_;
        packed_stride_ *= mode.extent;
      }
    }
    return axis;
  }

  // The first mode is the run of a kernel's innermost loop, and the others number the runs.
  void append_runs(const Modes& modes, kernels::LayoutMode& run, kernels::Axis& runs) {
    runs = append(modes);
    run.extent = make_divisor(1);
    if (!modes.empty()) {
      run = modes_[runs.first_mode++];
      runs.extent /= run.extent.value;
      --runs.mode_count;
    }
  }

  kernels::Side append(const Tiling& tiling) {
    wide_ = wide_ || tiling.tiles() >= kNarrowLimit;
    return {
        .inner = append(tiling.inner.modes),
        .outer = append(tiling.outer.modes),
        .inner_box = make_small_divisor(tiling.inner.box),
        .outer_box = make_small_divisor(tiling.outer.box),
        .leading_tiles = make_divisor((tiling.outer_leads ? tiling.outer : tiling.inner).tiles()),
        .outer_leads = tiling.outer_leads,
        .positions = static_cast<kernels::u32>(tiling.positions()),
        .stays = 0};
  }

 private:
  const Problem& problem_;
  PerTensor<Tensor> source_;
  kernels::LayoutMode* modes_;
  kernels::u32 count_ = 0;
  int64_t packed_stride_ = 0;
  bool wide_ = false;
};

}  // namespace einloom::detail
