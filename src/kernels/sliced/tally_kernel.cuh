// Joins each row's parts, stores the logarithm that scales it, and notes the extremes of its batch
// entry. The last block to end then gives the verdicts.
#pragma once

#include "kernels/ptx/counter.cuh"
#include "kernels/sliced/survey_kernel.cuh"

namespace einloom::kernels {

// Returns the row's logarithm: that of its largest entry in FP32, and of its norm in FP64.
template <class Real>
EINLOOM_DEVICE int appraise(const Survey& row, u32 length, int (&figures)[kExtremeCount]) {
  using Format = FloatFormat<Real>;
  if (row.largest == 0) {
    return kLogOfZeros;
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

// A warp calls it. Its rows mostly belong to one batch entry.
EINLOOM_DEVICE void note_extremes(const SliceLayout& layout, const Arguments& arguments, u32 which,
                                  u32 entry, const int (&figures)[kExtremeCount]) {
  const int number = static_cast<int>(entry);
  const bool are_alike = ptx::warp_maximum(number) == -ptx::warp_maximum(-number);
  repeat<kExtremeCount>([&](u32 figure) {
    const int of_warp = ptx::warp_maximum(figures[figure]);
    if (!are_alike || ptx::thread_index() == figure) {
      ptx::atomic_maximum(
          findings_address(layout, arguments, entry) + i64{4} * (which * kExtremeCount + figure),
          are_alike ? of_warp : figures[figure]);
    }
  });
}

template <class Real>
EINLOOM_DEVICE void give_verdicts(const SliceLayout& layout, const Arguments& arguments) {
  u32 summary = 0;
  EINLOOM_NO_UNROLL
  for (u32 entry = ptx::thread_index(); entry < layout.batch.extent; entry += kSliceThreads) {
    struct {
      u32 values[sizeof(Findings) / 4];
    } words;
    repeat<sizeof(Findings) / 4>([&](u32 i) {
      words.values[i] = ptx::read_counter(findings_address(layout, arguments, entry) + i64{4} * i);
    });
    const Verdict verdict = decide<Real>(layout, __builtin_bit_cast(Findings, words));
    ptx::store_global(verdict_address(arguments, entry), verdict);
    summary |= 1U << verdict.planes | (bit_of(verdict.doubt) & kDoubtBits);
  }
  if (summary != 0) {
    ptx::set_bits(arguments.workspace, summary);
  }
}

// A block takes a row tile, and each of its warps every eighth part.
template <SlicedVariant V>
EINLOOM_DEVICE void run_tally_kernel(const SliceLayout& layout, const Arguments& arguments) {
  const auto first_tiles = static_cast<u32>(layout.inputs[kA].row_tiles.value);
  const u32 which = ptx::block_index() < first_tiles ? kA : kB;
  const SlicedInput& input = layout.inputs[which];
  const u32 thread = ptx::thread_index();
  // Rows past the end repeat the last.
  const u32 place = (ptx::block_index() - which * first_tiles) * kChunkRows + thread % kChunkRows;
  const u32 row = place < input.rows.extent ? place : static_cast<u32>(input.rows.extent) - 1;
  const auto index = static_cast<u32>(axis_offsets(layout, input.rows, row, kD, kD).first);
  ptx::wait_for_earlier_kernels();
  Survey own{};
  EINLOOM_UNROLL_SOME
  for (u32 part = thread / kChunkRows; part < input.parts; part += kLineOwners) {
    const i64 address = survey_address(arguments, input, part, row);
    const auto words = ptx::load_global<Vector<u32, 4>>(address + 16);
    join(own, {ptx::load_global<u64>(address), ptx::load_global<double>(address + 8),
               words.values[0], words.values[1], words.values[2], 0});
  }
  auto* all = shared_at<Survey>(kReaderBytes);
  all[thread] = own;
  ptx::sync_block();
  if (thread < kChunkRows) {
    Survey total{};
    repeat<kLineOwners>([&](u32 warp) { join(total, all[warp * kChunkRows + thread]); });
    int figures[kExtremeCount] = {};
    const int log = appraise<Element<V.real>>(total, layout.length, figures);
    ptx::store_global(arguments.workspace + input.logs + i64{4} * index, log);
    note_extremes(layout, arguments, which, divide(index, input.logs_per_entry).quotient, figures);
    ptx::sync_warp();
    if (thread == 0) {
      *shared_at<u32>(0) = ptx::take_ticket(arguments.workspace + kTicketOffset);
    }
  }
  ptx::sync_block();
  if (*shared_at<u32>(0) + 1 == ptx::block_count()) {
    give_verdicts<Element<V.real>>(layout, arguments);
  }
}

}  // namespace einloom::kernels
