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

  EINLOOM_DEVICE void run() const {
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
    const auto verdict = ptx::load_global<Verdict>(arguments_.workspace);
    if (is_skipped(arguments_)) {
      return;
    }
    const u32 items =
        kResidues ? layout_.tiles * verdict.planes : static_cast<u32>(layout_.schedule.work_items);
    const u32 warp = ptx::warp_index();
    if (warp >= kMathWarps) {
      ptx::shrink_registers<40>();
      if (warp == kMathWarps) {
        copy_stages(items);
      } else if constexpr (!kResidues) {
        fill_tables(items, verdict.level);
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

  // Blocks share panels through L2 only while they are at the same depth, so they start each wave
  // of items together. The wait is bounded, as another stream may keep some of them off the GPU.
  EINLOOM_DEVICE bool wait_for_wave(u32 index) const {
    const i64 counter = arguments_.workspace + kPaceOffset;
    ptx::increment_counter(counter);
    EINLOOM_NO_UNROLL
    for (u32 poll = 0; poll < 128; ++poll) {
      if (ptx::read_counter(counter) >= index - ptx::block_index()) {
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
    u32 patience = layout_.keeps_pace != 0 && lane == 0 ? 8 : 0;
    for (u32 index = ptx::block_index(); index < items; index += ptx::block_count()) {
      const WorkItem<u32> item = work_item(layout_, index);
      Copy copies[2] = {first_copy(item, kA), first_copy(item, kB)};
      const u32 wave_end = index - ptx::block_index() + ptx::block_count();
      if (patience != 0 && index >= ptx::block_count() && wave_end <= items &&
          !wait_for_wave(index)) {
        --patience;
      }
      EINLOOM_NO_UNROLL
      for (u32 step = 0; step < item.steps; ++step) {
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
          copy.source += layout_.sides[which].step_bytes;
        });
        if constexpr (!kHopper) {
          ptx::arrive_after_copies(pipeline.filled());
        }
        pipeline.advance();
      }
    }
    ptx::wait_for_copies();
  }

  EINLOOM_DEVICE PanelWriter<V> writer(const Pipeline& tables) const {
    return {layout_, arguments_, tables.stage() + layout_.tables.output_table};
  }

  EINLOOM_DEVICE void fill_tables(u32 items, int level) const {
    Pipeline tables(layout_.tables);
    for (u32 index = ptx::block_index(); index < items; index += ptx::block_count()) {
      tables.wait_until_emptied();
      writer(tables).template fill_tables<kTableThreads>(
          work_item(layout_, index), level, ptx::thread_index() % kLoaderThreads - kWarpSize);
      ptx::arrive(tables.filled());
      tables.advance();
    }
  }

  EINLOOM_DEVICE void multiply(u32 items, MathThread<V.shape> thread) const {
    Pipeline pipeline(layout_.stages);
    Pipeline tables(layout_.tables);
    for (u32 index = ptx::block_index(); index < items; index += ptx::block_count()) {
      const WorkItem<u32> item = work_item(layout_, index);
      typename Math::PanelSums sums = {};
      Math::accumulate(layout_, thread.recomputed(), pipeline, item.steps, item.split, sums);
      if constexpr (kResidues) {
        const i64 address = residue_address(layout_, arguments_, index, Math::kFragments,
                                            thread.recomputed().index());
        repeat<Math::kFragments>([&](u32 i) {
          ptx::store_global(address + i64{4} * kSliceThreads * i,
                            sums[i][0] | sums[i][1] << 8 | sums[i][2] << 16 | sums[i][3] << 24);
        });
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
    }
  }

  const ProductLayout& layout_;
  const Arguments& arguments_;
};

}  // namespace einloom::kernels
