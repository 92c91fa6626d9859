// Adds the partial sums of a split K and writes D. With no partial sums it computes D = beta * C,
// which serves an empty K and alpha = 0.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/common/finish_layout.hpp"
#include "kernels/common/indexing.cuh"

namespace einloom::kernels {

// Splits `first` to `end` of one output, in ascending order.
template <class Sum>
EINLOOM_DEVICE Sum add_splits(const FinishLayout& layout, i64 partial_sums, u64 index, u64 first,
                              u64 end) {
  constexpr u32 kBatch = sizeof(Sum) > 8 ? kSplitsPerGroup / 2 : kSplitsPerGroup;
  Sum sum{};
  EINLOOM_NO_UNROLL
  for (; first < end; first += kBatch) {
    Sum parts[kBatch];
    EINLOOM_UNROLL
    for (u32 i = 0; i < kBatch; ++i) {
      const u64 offset = ((first + i) * layout.output.extent + index) * sizeof(Sum);
      parts[i] = ptx::load_global_or_zero<Sum>(
          first + i < end ? partial_sums + static_cast<i64>(offset) : kOutside);
    }
    EINLOOM_UNROLL
    for (const Sum& part : parts) {
      sum = add(sum, part);
    }
  }
  return sum;
}

// A thread's loads follow each other at L2's latency, so many splits are shared out among groups
// of threads. The first group then adds the groups' sums in ascending order.
template <FinishVariant V>
EINLOOM_DEVICE void run_finish_kernel(const FinishLayout& layout, const Arguments& arguments) {
  using Sum = Element<V.sum>;
  using D = Element<V.d>;
  constexpr bool kMeasures = V.d == ElementType::F16;
  const u32 outputs = layout.outputs_per_block.value;
  const auto [group, lane] = divide(ptx::thread_index(), layout.outputs_per_block);
  const u64 splits = arguments.address[kA] != 0 ? layout.splits : 0;
  const u64 first = group * layout.splits_per_group;
  const u64 end =
      first + layout.splits_per_group < splits ? first + layout.splits_per_group : splits;
  ptx::wait_for_earlier_kernels();
  if (is_skipped(arguments) || (kMeasures && declines_to_repeat(arguments.gauge))) {
    return;
  }
  const Scaling<Sum, kMayBeGauged<Sum>> scaling(arguments);
  Meter meter;
  for (u64 start = u64{ptx::block_index()} * outputs; start < layout.output.extent;
       start += u64{ptx::block_count()} * outputs) {
    const u64 index = start + lane;
    const bool inside = index < layout.output.extent &&
                        (arguments.condition == Condition::Always ||
                         !is_skipped(arguments, divide(index, layout.outputs_per_entry).quotient));
    Sum sum = add_splits<Sum>(layout, arguments.address[kA], index, first, inside ? end : 0);
    if (outputs < kFinishThreads) {
      auto* of_groups = reinterpret_cast<Sum*>(ptx::shared_memory());
      of_groups[ptx::thread_index()] = sum;
      ptx::sync_block();
      for (u32 i = outputs + lane; group == 0 && i < kFinishThreads; i += outputs) {
        sum = add(sum, of_groups[i]);
      }
      ptx::sync_block();
    }
    if (group != 0 || !inside) {
      continue;
    }
    if constexpr (kMeasures) {
      meter.add(sum);
    }
    sum = scaling.scale(sum);
    OffsetPair offsets{};
    with_index_type(layout, [&]<class Index>(Index) {
      offsets = axis_offsets(layout, layout.output, static_cast<Index>(index), kC, kD);
    });
    if (scaling.reads_c()) {
      const D c = ptx::load_global<D>(arguments.address[kC] + offsets.first);
      sum = scaling.add_c(convert<Sum>(conjugate_if(layout.conjugate_c != 0, c)), sum);
    }
    ptx::store_global(arguments.address[kD] + offsets.second, convert<D>(sum));
  }
  if (kMeasures && arguments.gauge.role == GaugeRole::Measure) {
    meter.report(arguments.gauge);
  }
}

}  // namespace einloom::kernels
