// Adds the partial sums of a split K in ascending order and writes D. With no partial sums it
// computes D = beta * C, which serves an empty K and alpha = 0.
#pragma once

#include "arithmetic.cuh"
#include "indexing.cuh"

namespace einloom::kernels {

template <Variant V>
EINLOOM_DEVICE void run_finish_kernel(const FinishLayout& layout, const Arguments& arguments) {
  using Sum = Element<V.a>;
  using D = Element<V.d>;
  constexpr u32 kBatch = 8;
  const Scaling<Sum> scaling(arguments.scalars);
  const u64 count = layout.output.extent;
  const u64 splits = arguments.address[kA] != 0 ? layout.splits : 0;
  ptx::wait_for_earlier_kernels();
  if (is_skipped(arguments)) {
    return;
  }
  for (u64 index = u64{ptx::block_index()} * kFinishThreads + ptx::thread_index(); index < count;
       index += u64{ptx::block_count()} * kFinishThreads) {
    Sum sum{};
    for (u64 first = 0; first < splits; first += kBatch) {
      Sum parts[kBatch];
      EINLOOM_UNROLL
      for (u32 i = 0; i < kBatch; ++i) {
        const auto offset = static_cast<i64>(((first + i) * count + index) * sizeof(Sum));
        parts[i] =
            first + i < splits ? ptx::load_global<Sum>(arguments.address[kA] + offset) : Sum{};
      }
      EINLOOM_UNROLL
      for (const Sum& part : parts) {
        sum = add(sum, part);
      }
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
}

}  // namespace einloom::kernels
