// The first kernel that looks at the data. Its blocks measure parts of rows, or probe a sum.
#pragma once

#include "kernels/sliced/chunk_reader.cuh"
#include "kernels/sliced/guard.cuh"
#include "kernels/sliced/probe.cuh"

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

EINLOOM_DEVICE void clear_findings(const SliceLayout& layout, const Arguments& arguments, u32 block,
                                   u32 blocks) {
  constexpr u32 kWords = 2 * kExtremeCount;
  if (block == 0 && ptx::thread_index() == 0) {
    ptx::store_global(arguments.workspace, Vector<u32, 4>{});
  }
  EINLOOM_NO_UNROLL
  for (u32 i = block * kSliceThreads + ptx::thread_index(); i < layout.batch.extent * kWords;
       i += blocks * kSliceThreads) {
    ptx::store_global(findings_address(layout, arguments, i / kWords) + i64{4} * (i % kWords), 0);
  }
}

template <SlicedVariant V>
EINLOOM_DEVICE void run_survey_kernel(const SliceLayout& layout, const Arguments& arguments) {
  using Real = Element<V.real>;
  using Format = FloatFormat<Real>;
  const u32 probes = ptx::block_count() - layout.inputs[kA].blocks - layout.inputs[kB].blocks;
  if (ptx::block_index() < probes) {
    return Probe<Real>(layout, arguments).run();
  }
  const ChunkReader<Real> reader(layout, arguments, ptx::block_index() - probes);
  const u32 thread = ptx::thread_index();
  ptx::wait_for_earlier_kernels();
  clear_findings(layout, arguments, ptx::block_index() - probes, ptx::block_count() - probes);
  Survey own{};
  reader.for_each_chunk(1, [&](u32, const Real(&values)[kOwnedValues]) {
    u32 log_sum = 0;
    repeat<kOwnedValues>([&](u32 i) {
      const u32 word = Format::upper_word(values[i]);
      const bool counts = word >> Format::kFractionBits != 0;
      log_sum += counts ? Format::quick_log(word) : 0;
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

}  // namespace einloom::kernels
