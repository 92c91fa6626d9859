// Sums products straight from global memory, with a few neighbouring threads for each output.
#pragma once

#include "kernels/common/fragments.cuh"
#include "kernels/integer/stored.cuh"

#ifdef __CUDACC_RTC__
#include "kernels/ptx/shuffle.cuh"
#endif

namespace einloom::kernels {

template <ElementType SumType>
constexpr auto integer_kernels_sum() {
  if constexpr (SumType == kWrappingSum) {
    return u64{};
  } else {
    return Element<SumType>{};
  }
}

template <ElementType SumType>
class IntegerKernel {
 public:
  EINLOOM_DEVICE IntegerKernel(const IntegerLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments) {}

  EINLOOM_DEVICE void run() const {
    ptx::wait_for_earlier_kernels();
    if (layout_.wide != 0) {
      run_with<u64>();
    } else {
      run_with<u32>();
    }
  }

 private:
  using Sum = decltype(integer_kernels_sum<SumType>());

  template <class Index>
  EINLOOM_DEVICE void run_with() const {
    const u64 items = layout_.output.extent * layout_.parts;
    const u32 per_block = kIntegerThreads >> layout_.lane_bits;
    const u32 lanes = 1U << layout_.lane_bits;
    const u32 lane = ptx::thread_index() % lanes;
    // All threads make the same turns, since whole warps must shuffle.
    for (u64 first = u64{ptx::block_index()} * per_block; first < items;
         first += u64{ptx::block_count()} * per_block) {
      const u64 item = first + (ptx::thread_index() >> layout_.lane_bits);
      const Division<Index> place = divide(static_cast<Index>(item), layout_.outputs);
      Sum sum{};
      if (item < items) {
        sum = layout_.is_batched != 0 ? sum_of_part<kIntegerBatch>(place, lane)
                                      : sum_of_part<1>(place, lane);
      }
      EINLOOM_NO_UNROLL
      for (u32 distance = lanes / 2; distance != 0; distance /= 2) {
        sum = add(sum, of_lane_at(distance, sum));
      }
      if (item < items && lane == 0) {
        if (layout_.parts > 1) {
          ptx::store_global(arguments_.address[kD] + static_cast<i64>(item * sizeof(Sum)), sum);
        } else {
          write_result(place.remainder, sum);
        }
      }
    }
  }

  static EINLOOM_DEVICE Sum of_lane_at(u32 distance, Sum sum) {
    auto words = __builtin_bit_cast(Bits<sizeof(Sum)>, sum);
    repeat<sizeof(Sum) / 4>(
        [&](u32 i) { words.values[i] = ptx::shuffle_xor(words.values[i], distance); });
    return __builtin_bit_cast(Sum, words);
  }

  static EINLOOM_DEVICE Sum one() {
    if constexpr (kWraps<Sum>) {
      return 1;
    } else {
      return from_real<Sum>(1.0F);
    }
  }

  template <u32 Batch, class Index>
  EINLOOM_DEVICE Sum sum_of_part(Division<Index> place, u32 lane) const {
    if (arguments_.address[kA] == 0) {
      return layout_.fills != 0 && lane == 0 ? one() : Sum{};
    }
    const OffsetPair inputs = axis_offsets(layout_, layout_.output, place.remainder, kA, kB,
                                           {arguments_.address[kA], arguments_.address[kB]});
    const u64 begin = place.quotient * layout_.chunks_per_part;
    const u64 chunks = layout_.runs.extent * layout_.chunks_per_run.value;
    const u64 end =
        begin + layout_.chunks_per_part < chunks ? begin + layout_.chunks_per_part : chunks;
    Sum sum{};
    EINLOOM_NO_UNROLL
    for (u64 chunk = begin; chunk < end; ++chunk) {
      const Division<Index> within = divide(static_cast<Index>(chunk), layout_.chunks_per_run);
      add_batch<Batch>(axis_offsets(layout_, layout_.runs, within.quotient, kA, kB, inputs),
                       (u64{within.remainder} * Batch << layout_.lane_bits) + lane, sum);
    }
    return sum;
  }

  // Of the run that starts at these addresses. Terms past its end are 0 times 0.
  template <u32 Batch>
  EINLOOM_DEVICE void add_batch(OffsetPair run, u64 first, Sum& sum) const {
    const auto along = [&](u32 tensor, i64 start) {
      return [=, this](u32 i) {
        const u64 position = first + (i << layout_.lane_bits);
        return position < layout_.run.extent.value
                   ? start + static_cast<i64>(position) * layout_.run.stride[tensor]
                   : kOutside;
      };
    };
    Sum a[Batch];
    Sum b[Batch];
    read_stored(layout_.types[kA], along(kA, run.first), a);
    if (arguments_.address[kB] != 0) {
      read_stored(layout_.types[kB], along(kB, run.second), b);
    } else {
      repeat<Batch>([&](u32 i) { b[i] = one(); });
    }
    repeat<Batch>([&](u32 i) {
      if constexpr (kWraps<Sum>) {
        sum += a[i] * b[i];
      } else {
        sum = add_product(a[i], is_complex(layout_.types[kA].floating), b[i],
                          is_complex(layout_.types[kB].floating), sum);
      }
    });
  }

  template <class Index>
  EINLOOM_DEVICE void write_result(Index index, Sum sum) const {
    const OffsetPair at = axis_offsets(layout_, layout_.output, index, kC, kD,
                                       {arguments_.address[kC], arguments_.address[kD]});
    const Scalars& scalars = arguments_.scalars;
    Sum c[1] = {};
    if (reads_c(scalars)) {
      read_stored(
          layout_.types[kC], [&](u32) { return at.first; }, c);
    }
    if constexpr (kWraps<Sum>) {
      sum = static_cast<u64>(static_cast<i64>(scalars.alpha_re)) * sum +
            static_cast<u64>(static_cast<i64>(scalars.beta_re)) * c[0];
    } else {
      const Scaling<Sum> scaling(scalars);
      sum = scaling.add_c(c[0], scaling.scale(sum));
    }
    write_stored(layout_.types[kD], at.second, sum);
  }

  const IntegerLayout& layout_;
  const Arguments& arguments_;
};

}  // namespace einloom::kernels
