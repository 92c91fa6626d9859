// The two kernels that look at the data before it is sliced. The survey reads both inputs, and the
// tally joins each row's parts, stores the logarithm that scales it, and notes the extremes.
#pragma once

#include "kernels/sliced/chunk_reader.cuh"
#include "kernels/sliced/guard.cuh"

namespace einloom::kernels {

EINLOOM_DEVICE void join(Survey& total, const Survey& part) {
  total.log_sum += part.log_sum;
  total.square_sum += part.square_sum;
  total.count += part.count;
  total.largest = total.largest > part.largest ? total.largest : part.largest;
  total.finest = total.finest > part.finest ? total.finest : part.finest;
}

EINLOOM_DEVICE i64 survey_address(const Arguments& arguments, const SlicedInput& input, u32 part,
                                  u32 row) {
  return arguments.workspace + input.surveys +
         static_cast<i64>((part * input.rows.extent + row) * sizeof(Survey));
}

template <class Real>
EINLOOM_DEVICE int width_of(const Survey& row) {
  constexpr u32 kFractionBits = FloatFormat<Real>::kFractionBits;
  return static_cast<int>((row.largest >> kFractionBits) + 1 - ((0 - row.finest) >> kFractionBits));
}

template <SlicedVariant V>
EINLOOM_DEVICE void run_survey_kernel(const SliceLayout& layout, const Arguments& arguments) {
  using Real = Element<V.real>;
  using Format = FloatFormat<Real>;
  const ChunkReader<Real> reader(layout, arguments, ptx::block_index());
  const u32 thread = ptx::thread_index();
  ptx::wait_for_earlier_kernels();
  if (ptx::block_index() == 0 && thread < 2 * kExtremeCount) {
    ptx::store_global(extreme_address(arguments, 0, thread), 0);
  }
  Survey own{};
  reader.for_each_chunk([&](u32, const Real(&values)[kOwnedValues]) {
    u32 log_sum = 0;
    repeat<kOwnedValues>([&](u32 i) {
      const u32 word = Format::upper_word(values[i]);
      const bool counts = word >> Format::kFractionBits != 0;
      log_sum += counts ? Format::biased_log(word) : 0;
      own.count += counts ? 1 : 0;
      own.largest = word > own.largest ? word : own.largest;
      if constexpr (Format::kDouble) {
        own.square_sum = ptx::fma(values[i], values[i], own.square_sum);
      }
    });
    own.log_sum += log_sum;
    // Past a significand's width, it no longer matters how wide a row is.
    if (own.finest == 0 || width_of<Real>(own) <= Format::kDigits + 1) {
      repeat<kOwnedValues>([&](u32 i) {
        // A zero has no bit, and its negative is 0 too.
        const u32 finest = 0 - Format::upper_word(Format::lowest_bit(values[i]));
        own.finest = finest > own.finest ? finest : own.finest;
      });
    }
  });
  auto* all = shared_at<Survey>(kReaderBytes);
  all[reader.member() * kChunkRows + reader.row()] = own;
  ptx::sync_block();
  if (const u32 row = reader.first_row() + thread; thread < kChunkRows && reader.has_row(row)) {
    Survey total{};
    repeat<kLineOwners>([&](u32 member) { join(total, all[member * kChunkRows + thread]); });
    const i64 address = survey_address(arguments, reader.input(), reader.part(), row);
    ptx::store_global(address, total.log_sum);
    ptx::store_global(address + 8, total.square_sum);
    ptx::store_global(address + 16, Vector<u32, 4>{{total.count, total.largest, total.finest, 0}});
  }
}

// Returns the row's logarithm: that of its largest entry in FP32, and of its norm in FP64.
template <class Real>
EINLOOM_DEVICE int appraise(const Survey& row, u32 length, int (&figures)[kExtremeCount]) {
  using Format = FloatFormat<Real>;
  // A row of zeros is exact at any scale.
  if (row.largest == 0) {
    return kFloatLevel;
  }
  const auto exponent = static_cast<int>(row.largest >> Format::kFractionBits);
  const u32 largest_log = Format::biased_log(row.largest);
  const auto per_term = [&](u64 total) { return static_cast<int>((total + length - 1) / length); };
  figures[kZeroShare] = per_term(u64{length - row.count} * kLogUnit);
  figures[kSpread] = per_term(u64{row.count} * largest_log - row.log_sum);
  figures[kNormSpread] = figures[kSpread] + kNormSpreadBias;
  figures[kHighestExponent] = exponent;
  figures[kLowestExponent] = kExponentCeiling - exponent;
  figures[kMostWidth] =
      width_of<Real>(row) <= Format::kDigits + 1 ? width_of<Real>(row) : Format::kDigits + 2;
  figures[kLeastWidth] = kWidthCeiling - figures[kMostWidth];
  if constexpr (Format::kDouble) {
    const int norm_log = (Format::log(row.square_sum) + Format::kLogSlack) / 2;
    const int mean_log = norm_log - Format::log(length) / 2;
    figures[kNormSpread] += mean_log - (static_cast<int>(largest_log) - Format::kBias * kLogUnit);
    return norm_log;
  } else {
    return (exponent - Format::kBias) * kLogUnit;
  }
}

// A block takes a row tile, and each of its warps every eighth part.
template <SlicedVariant V>
EINLOOM_DEVICE void run_tally_kernel(const SliceLayout& layout, const Arguments& arguments) {
  const auto first_tiles = static_cast<u32>(layout.inputs[kA].row_tiles.value);
  const u32 which = ptx::block_index() < first_tiles ? kA : kB;
  const SlicedInput& input = layout.inputs[which];
  const u32 thread = ptx::thread_index();
  const u32 row = (ptx::block_index() - which * first_tiles) * kChunkRows + thread % kChunkRows;
  const bool inside = row < input.rows.extent;
  ptx::wait_for_earlier_kernels();
  Survey own{};
  EINLOOM_UNROLL_SOME
  for (u32 part = thread / kChunkRows; inside && part < input.parts; part += kLineOwners) {
    const i64 address = survey_address(arguments, input, part, row);
    const auto words = ptx::load_global<Vector<u32, 4>>(address + 16);
    join(own, {ptx::load_global<u64>(address), ptx::load_global<double>(address + 8),
               words.values[0], words.values[1], words.values[2], 0});
  }
  auto* all = shared_at<Survey>(0);
  all[thread] = own;
  ptx::sync_block();
  if (thread >= kChunkRows) {
    return;
  }
  Survey total{};
  repeat<kLineOwners>([&](u32 warp) { join(total, all[warp * kChunkRows + thread]); });
  int figures[kExtremeCount] = {};
  const int log = appraise<Element<V.real>>(total, layout.length, figures);
  if (inside) {
    const i64 index = axis_offsets(layout, input.rows, row, kD, kD).first;
    ptx::store_global(arguments.workspace + input.logs + 4 * index, log);
  }
  repeat<kExtremeCount>([&](u32 figure) {
    const int worst = ptx::warp_maximum(figures[figure]);
    const i64 address = extreme_address(arguments, which, figure);
    if (thread == figure && worst > ptx::load_global<int>(address)) {
      ptx::atomic_maximum(address, worst);
    }
  });
}

}  // namespace einloom::kernels
