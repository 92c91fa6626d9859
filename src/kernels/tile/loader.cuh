// The loader warps: they keep the offset tables current and the pipeline full.
#pragma once

#include "kernels/tile/gather.cuh"
#include "kernels/tile/operands.cuh"
#include "kernels/tile/tensor_map_load.cuh"

namespace einloom::kernels {

template <TileVariant V>
class Loader {
 public:
  EINLOOM_DEVICE Loader(const LayoutView& layout, const Arguments& arguments,
                        const TensorMaps* maps, u32 thread)
      : layout_(layout),
        arguments_(arguments),
        maps_(maps),
        thread_(thread),
        pipeline_(layout.shared) {}

  static EINLOOM_DEVICE u32 arrivals_per_stage(const LayoutView& layout) {
    return (uses(layout, LoadMethod::AsyncCopy) ? kLoaderThreads : 0) +
           (uses(layout, LoadMethod::Registers) ? kLoaderThreads : 0) +
           operands_loaded_by(layout, LoadMethod::TensorMap);
  }

  EINLOOM_DEVICE void run() {
    const bool gathers = !kHopper || operands_loaded_by(layout_, LoadMethod::TensorMap) < 2;
    if (!gathers && !issues_tensor_map(kA) && !issues_tensor_map(kB)) {
      return;
    }
    u32 stored_parity = 1;
    for (u64 index = ptx::block_index();
         (index = wanted_item<V>(layout_, arguments_, index)) < layout_.schedule.work_items;
         index += ptx::block_count()) {
      u64 step = 0;
      u32 steps = 0;
      with_work_item(layout_, index, [&](const auto& item) {
        if (gathers) {
          fill_free_tables(item);
        }
        for_own_tensor_map([&](u32 which) { box_.start_tile(layout_, which, item); });
        step = item.first_step;
        steps = item.steps;
      });
      if (first_item_) {
        ptx::wait_for_earlier_kernels();
      }
      if (layout_.output.overlays_stages != 0) {
        ptx::wait(pipeline_.stored(), stored_parity);
        stored_parity ^= 1;
      }
      for (u32 i = 0; i < steps; ++i, ++step) {
        if (gathers) {
          cover_in_depth_table(step);
        }
        pipeline_.wait_until_emptied();
        load_stage(step);
        pipeline_.advance();
      }
      first_item_ = false;
    }
    ptx::wait_for_copies();
  }

 private:
  static constexpr bool kHopper = V.engine == Engine::Wgmma;
  static constexpr u32 kSmallestElement = sizeof(Element<V.b>);

  static EINLOOM_DEVICE bool uses(const LayoutView& layout, LoadMethod method) {
    return kSmallestElement > 2 ? method == LoadMethod::AsyncCopy
                                : operands_loaded_by(layout, method) != 0;
  }

  EINLOOM_DEVICE bool needs_loading(u32 which) const {
    return layout_.operands[which].resident_tile_bytes == 0 || first_item_;
  }

  EINLOOM_DEVICE u32 recomputed_thread() const { return ptx::opaque(thread_) % kLoaderThreads; }

  // Each operand's TMA copies come from a warp of their own.
  EINLOOM_DEVICE bool issues_tensor_map(u32 which) const {
    return layout_.operands[which].method == LoadMethod::TensorMap && thread_ == which * kWarpSize;
  }

  template <class Function>
  EINLOOM_DEVICE void for_own_tensor_map(Function function) const {
    if constexpr (kHopper) {
      if (issues_tensor_map(kA)) {
        function(kA);
      } else if (issues_tensor_map(kB)) {
        function(kB);
      }
    }
  }

  EINLOOM_DEVICE i64* free_table(u32 which) const {
    return shared_at<i64>(layout_.shared.input_table) + (which == kA ? 0 : layout_.rows.positions);
  }

  EINLOOM_DEVICE u32 depth_table_size() const {
    return layout_.shared.depth_table_steps * layout_.depth.positions;
  }

  EINLOOM_DEVICE i64* depth_table(u32 which) const {
    return shared_at<i64>(layout_.shared.depth_table) + (which == kA ? 0 : depth_table_size());
  }

  template <class Index>
  EINLOOM_DEVICE void fill_free_tables(const WorkItem<Index>& item) const {
    const OffsetPair batch = axis_offsets(layout_, layout_.batch, item.batch, kA, kB);
    ptx::sync_threads(kLoaders, kLoaderThreads);
    EINLOOM_UNROLL
    for (u32 which = kA; which <= kB; ++which) {
      const Side& side = which == kA ? layout_.rows : layout_.columns;
      if (side.stays != 0 && !first_item_) {
        continue;
      }
      const Index tile = which == kA ? item.row_tile : item.column_tile;
      const i64 base = arguments_.address[which] + (which == kA ? batch.first : batch.second);
      share_out<kLoaderThreads>(recomputed_thread(), side.positions, [&](u32 position) {
        free_table(which)[position] =
            base + side_offsets(layout_, side, tile, position, which, which).first;
      });
    }
    ptx::sync_threads(kLoaders, kLoaderThreads);
  }

  // The table holds a window of steps. When K is short, it is filled once for the block's life.
  EINLOOM_DEVICE void cover_in_depth_table(u64 step) {
    if (step - window_start_ < layout_.shared.depth_table_steps) {
      return;
    }
    window_start_ = step;
    ptx::sync_threads(kLoaders, kLoaderThreads);
    with_index_type(layout_, [&]<class Index>(Index) {
      share_out<kLoaderThreads>(recomputed_thread(), depth_table_size(), [&](u32 entry) {
        const Division<u32> at = divide(entry, layout_.shared.depth_table_row);
        const OffsetPair offsets = side_offsets(
            layout_, layout_.depth, static_cast<Index>(step) + at.quotient, at.remainder, kA, kB);
        depth_table(kA)[entry] = offsets.first;
        depth_table(kB)[entry] = offsets.second;
      });
    });
    ptx::sync_threads(kLoaders, kLoaderThreads);
  }

  template <LoadMethod Method, u32 Which>
  EINLOOM_DEVICE void gather(u64 step) const {
    constexpr u32 kBytes = bytes_of(Which == kA ? V.a : V.b);
    const OperandLayout& operand = layout_.operands[Which];
    if ((kBytes == 2 && operand.method != Method) || !needs_loading(Which)) {
      return;
    }
    const u32 first_entry = static_cast<u32>(step - window_start_) * layout_.depth.positions;
    const GatherJob job{.operand = operand,
                        .depth = layout_.depth,
                        .free_table = free_table(Which),
                        .depth_table = depth_table(Which) + first_entry,
                        .tile = tile_of(pipeline_, operand, static_cast<u32>(step)),
                        .thread = recomputed_thread()};
    with_width<Method == LoadMethod::Registers ? 2 : (kBytes < 4 ? 4 : kBytes)>(
        EINLOOM_LAYOUT_FIELD(layout_, operands[Which].gathered_bytes), [&](auto width) {
          if constexpr (Method == LoadMethod::AsyncCopy) {
            gather_async<decltype(width)::kValue, kBytes, kHopper>(job);
          } else if constexpr (decltype(width)::kValue == 2) {
            gather_through_registers<register_load_batch(V.shape, kSpecialized), kHopper>(job);
          }
        });
  }

  // Asynchronous loads go first, so that they fly while loads through registers stall.
  EINLOOM_DEVICE void load_stage(u64 step) {
    for_own_tensor_map([&](u32 which) {
      if (needs_loading(which)) {
        box_.load(layout_, layout_.operands[which], maps_->operands[which], step, pipeline_);
      } else {
        ptx::arrive(pipeline_.filled());
      }
    });
    if (uses(layout_, LoadMethod::AsyncCopy)) {
      gather<LoadMethod::AsyncCopy, kA>(step);
      gather<LoadMethod::AsyncCopy, kB>(step);
      ptx::arrive_after_copies(pipeline_.filled());
    }
    if constexpr (kSmallestElement == 2) {
      if (uses(layout_, LoadMethod::Registers)) {
        gather<LoadMethod::Registers, kA>(step);
        gather<LoadMethod::Registers, kB>(step);
        ptx::arrive(pipeline_.filled());
      }
    }
  }

  const LayoutView& layout_;
  const Arguments& arguments_;
  const TensorMaps* maps_;
  u32 thread_;
  Pipeline pipeline_;
  TensorMapCursor box_;
  bool first_item_ = true;
  u64 window_start_ = u64{1} << 63;  // far from any step
};

}  // namespace einloom::kernels
