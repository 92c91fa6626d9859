// Multiplies panels. A persistent block has eight math warps, a warp that copies stages, and three
// that work out where the next tile goes in D.
#pragma once

#include "kernels/ptx/counter.cuh"
#include "kernels/sliced/panel_math.cuh"
#include "kernels/sliced/panel_writer.cuh"

namespace einloom::kernels {

EINLOOM_DEVICE i64 residue_address(const ProductLayout& layout, const Arguments& arguments,
                                   u32 item, u32 fragments, u32 thread) {
  return arguments.workspace + layout.residues +
         static_cast<i64>((u64{item} * fragments * kSliceThreads + thread) * 4);
}

template <SlicedVariant V>
class ProductKernel {
 public:
  EINLOOM_DEVICE ProductKernel(const ProductLayout& layout, const Arguments& arguments)
      : layout_(layout), arguments_(arguments) {}

  EINLOOM_DEVICE void run() {
    constexpr u32 kMathWarps = V.shape.math_warps();
    if (ptx::thread_index() == 0) {
      Pipeline(layout_.stages).init_barriers(kHopper ? 1 : kWarpSize, kMathWarps);
      Pipeline(layout_.tables).init_barriers(kTableThreads, kMathWarps);
      if constexpr (kHopper) {
        ptx::fence_async_proxy();
      }
    }
    ptx::sync_block();
    ptx::wait_for_earlier_kernels();
    summary_ = ptx::load_global<u32>(arguments_.workspace) & (kLooks ? kDoubtBits : ~kDoubtBits);
    if ((summary_ & kWantedBits) == 0) {
      return;
    }
    const u32 items = kResidues ? layout_.tiles * (most_moduli() << layout_.is_complex)
                                : static_cast<u32>(layout_.schedule.work_items);
    const u32 warp = ptx::warp_index();
    if (warp >= kMathWarps) {
      ptx::shrink_registers<40>();
      if (warp == kMathWarps) {
        copy_stages(items);
      } else if constexpr (!kResidues && !kLooks) {
        fill_tables(items);
      }
    } else {
      ptx::grow_registers<232>();
      multiply(items, {warp % kMathWarps, ptx::thread_index() % kWarpSize});
    }
  }

 private:
  using Math = PanelMath<V>;
  static constexpr bool kHopper = V.kernel == SlicedKernel::PanelWgmma;
  static constexpr bool kResidues = V.slicing == Slicing::Residues;
  static constexpr u32 kTableThreads = kLoaderThreads - kWarpSize;

  static constexpr bool kLooks = V.slicing == Slicing::Magnitudes;
  static constexpr u32 kWantedBits = kLooks                               ? kDoubtBits
                                     : kResidues                          ? ~1U
                                     : V.slicing == Slicing::Tf32         ? 1U
                                     : V.slicing == Slicing::WideHalfPair ? 1U << kWideSlices
                                                                          : 1U << kPlainSlices;

  EINLOOM_DEVICE u32 most_moduli() const {
    return (__builtin_bit_cast(u32, static_cast<float>(summary_)) >> 23) - 127;
  }

  // Whether all batch entries have one verdict. A look changes theirs, but not their doubts.
  EINLOOM_DEVICE bool are_alike() const {
    return layout_.batch.mode_count == 0 || (!kLooks && (summary_ & (summary_ - 1)) == 0);
  }

  EINLOOM_DEVICE Doubt doubt_of(const WorkItem<u32>& item) const {
    return Doubt{ptx::load_global<u32>(verdict_address(arguments_, item.batch) + 4)};
  }

  EINLOOM_DEVICE bool is_wanted(const WorkItem<u32>& item) const {
    if constexpr (kLooks) {
      return doubt_of(item) != Doubt::None;
    }
    const auto planes = ptx::load_global<u32>(verdict_address(arguments_, item.batch));
    return kResidues ? item.split >> layout_.is_complex < planes : (kWantedBits >> planes & 1) != 0;
  }

  // Calls work(index, item, the steps from one that is multiplied to the next).
  template <class Work>
  EINLOOM_DEVICE void for_each_item(u32 items, Work work) const {
    // The look's verdicts leave their bits in the summary even if no entry keeps them.
    const bool takes_all = are_alike() && (summary_ & ~kWantedBits) == 0;
    EINLOOM_NO_UNROLL
    for (u32 index = ptx::block_index(); index < items; index += ptx::block_count()) {
      WorkItem<u32> item = work_item(layout_, index);
      if (takes_all || is_wanted(item)) {
        const u32 stride = kLooks && doubt_of(item) == Doubt::Zeros ? layout_.chunks_per_look : 1;
        item.steps = (item.steps + stride - 1) / stride;
        work(index, item, stride);
      }
    }
  }

  struct Copy {
    i64 source;
    u32 bytes;
  };

  // The lines past a panel's end are left as they are; their sums are never written.
  EINLOOM_DEVICE Copy first_copy(const WorkItem<u32>& item, u32 which) const {
    const PanelSide& side = layout_.sides[which];
    const u32 capacity = which == kA ? V.shape.rows() : V.shape.columns();
    const u32 first = (which == kA ? item.row_tile : item.column_tile) * capacity;
    const u32 lines = side.lines - first < capacity ? side.lines - first : capacity;
    return {arguments_.workspace + side.panel + item.first_step * side.step_bytes +
                i64{item.batch * side.batch_lines + first} * kSwizzleLineBytes,
            lines * kSwizzleLineBytes};
  }

  // Blocks share panels through L2 only while they are at the same depth, so they meet now and
  // then. The wait is bounded, as another stream may keep some of them off the GPU.
  EINLOOM_DEVICE bool meet(u32 meetings) const {
    const i64 counter = arguments_.workspace + kPaceOffset;
    ptx::increment_counter(counter);
    EINLOOM_NO_UNROLL
    for (u32 poll = 0; poll < 128; ++poll) {
      if (ptx::read_counter(counter) >= meetings * ptx::block_count()) {
        return true;
      }
    }
    return false;
  }

  EINLOOM_DEVICE void copy_stages(u32 items) const {
    const u32 lane = ptx::thread_index() % kWarpSize;
    if (kHopper && lane != 0) {
      return;
    }
    Pipeline pipeline(layout_.stages);
    u32 patience = layout_.pace_steps != 0 && are_alike() && lane == 0 ? 8 : 0;
    u32 meetings = 0;
    for_each_item(items, [&](u32 index, const WorkItem<u32>& item, u32 stride) {
      Copy copies[2] = {first_copy(item, kA), first_copy(item, kB)};
      const bool is_in_full_wave = index - ptx::block_index() + ptx::block_count() <= items;
      u32 next_meeting = index < ptx::block_count() ? layout_.pace_steps : 0;
      EINLOOM_NO_UNROLL
      for (u32 step = 0; step < item.steps; ++step) {
        if (step == next_meeting && patience != 0 && is_in_full_wave) {
          next_meeting += layout_.pace_steps;
          patience -= meet(++meetings) ? 0 : 1;
        }
        pipeline.wait_until_emptied();
        if constexpr (kHopper) {
          ptx::arrive_expecting(pipeline.filled(), copies[kA].bytes + copies[kB].bytes);
        }
        repeat<2>([&](u32 which) {
          Copy& copy = copies[which];
          char* target = pipeline.stage() + u64{which} * V.shape.rows() * kSwizzleLineBytes;
          if constexpr (kHopper) {
            ptx::copy_bulk(target, copy.source, copy.bytes, pipeline.filled());
          } else {
            EINLOOM_UNROLL_SOME
            for (u32 at = 16 * lane; at < copy.bytes; at += 16 * kWarpSize) {
              ptx::copy_past_l1(target + at, copy.source + at);
            }
          }
          copy.source += layout_.sides[which].step_bytes * stride;
        });
        if constexpr (!kHopper) {
          ptx::arrive_after_copies(pipeline.filled());
        }
        pipeline.advance();
      }
    });
    ptx::wait_for_copies();
  }

  EINLOOM_DEVICE PanelWriter<V> writer(const Pipeline& tables) const {
    return {layout_, arguments_, tables.stage() + layout_.tables.output_table};
  }

  EINLOOM_DEVICE void fill_tables(u32 items) const {
    Pipeline tables(layout_.tables);
    for_each_item(items, [&](u32 /*index*/, const WorkItem<u32>& item, u32 /*stride*/) {
      tables.wait_until_emptied();
      writer(tables).template fill_tables<kTableThreads>(
          item, kFloatLevel, ptx::thread_index() % kLoaderThreads - kWarpSize);
      ptx::arrive(tables.filled());
      tables.advance();
    });
  }

  // Sends the batch entry to plain arithmetic if one of its sums is too small.
  EINLOOM_DEVICE void judge(const WorkItem<u32>& item, MathThread<V.shape> thread,
                            const typename Math::PanelSums& sums) const {
    const float least = doubt_of(item) == Doubt::Range ? *layout_.least_sum : kLeastLargeTerms;
    const u32 rows = layout_.sides[kA].lines - item.row_tile * V.shape.rows();
    const u32 columns = layout_.sides[kB].lines - item.column_tile * V.shape.columns();
    bool fails = false;
    repeat<4 * Math::kFragments>([&](u32 i) {
      fails |= sums[i / 4][i % 4] < least &&
               thread.first_row(0) + thread.group() + i % 4 / 2 * 8 < rows &&
               thread.first_column(i / 4) + 2 * thread.member() + i % 2 < columns;
    });
    if (ptx::warp_maximum(fails ? 1 : 0) != 0 && thread.lane == 0) {
      ptx::store_global(verdict_address(arguments_, item.batch), 0);
      ptx::set_bits(arguments_.workspace, 1);
    }
  }

  EINLOOM_DEVICE void multiply(u32 items, MathThread<V.shape> thread) const {
    Pipeline pipeline(layout_.stages);
    Pipeline tables(layout_.tables);
    for_each_item(items, [&]([[maybe_unused]] u32 index, const WorkItem<u32>& item, u32) {
      typename Math::PanelSums sums = {};
      Math::accumulate(layout_, thread.recomputed(), pipeline, item.steps, item.split, sums);
      if constexpr (kResidues) {
        const i64 address = residue_address(layout_, arguments_, index, Math::kFragments,
                                            thread.recomputed().index());
        repeat<Math::kFragments>([&](u32 i) {
          ptx::store_global(address + i64{4} * kSliceThreads * i,
                            sums[i][0] | sums[i][1] << 8 | sums[i][2] << 16 | sums[i][3] << 24);
        });
      } else if constexpr (kLooks) {
        judge(item, thread.recomputed(), sums);
      } else {
        tables.wait_until_filled();
        // Four fragments at a time, so that their loads of C overlap.
        repeat<Math::kFragments / 4>([&](u32 group) {
          float some[4][4];
          repeat<16>([&](u32 i) { some[i / 4][i % 4] = sums[4 * group + i / 4][i % 4]; });
          writer(tables).write(thread.recomputed(), 4 * group, some);
        });
        tables.release(tables.slot());
        tables.advance();
      }
    });
  }

  const ProductLayout& layout_;
  const Arguments& arguments_;
  u32 summary_ = 0;
};

}  // namespace einloom::kernels
