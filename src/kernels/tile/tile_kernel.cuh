// The tile kernel, for products with much reuse. A persistent block has four loader
// warps, four or eight math warps and perhaps four store warps, which meet only at mbarriers.
#pragma once

#include "kernels/tile/loader.cuh"
#include "kernels/tile/tile_writer.cuh"
#include "kernels/tile/warp_math.cuh"
#include "kernels/tile/warpgroup_math.cuh"

namespace einloom::kernels {

template <TileVariant V>
EINLOOM_DEVICE void run_math_warp(const LayoutView& layout, const Arguments& arguments,
                                  MathThread<V.shape> thread) {
  Pipeline pipeline(layout.shared);
  StagingRing ring(layout.shared);
  ptx::wait_for_earlier_kernels();
  const float alpha = alpha_of_gauge<V>(layout, arguments);
  for (u64 index = ptx::block_index();
       (index = wanted_item<V>(layout, arguments, index)) < layout.schedule.work_items;
       index += ptx::block_count()) {
    Sums<V> sums = {};
    auto steps = static_cast<u32>(layout.schedule.steps);
    if (layout.schedule.is_split != 0) {
      with_work_item(layout, index, [&](const auto& item) { steps = item.steps; });
    }
    // A transposition is part of an instruction, and a branch among wgmma products in flight would
    // make ptxas serialize them. So each pair of orders has its own loop.
    with_tile_orders(layout, [&](auto a_k_major, auto b_k_major) {
      constexpr bool kAKMajor = decltype(a_k_major)::kValue != 0;
      constexpr bool kBKMajor = decltype(b_k_major)::kValue != 0;
      if constexpr (V.engine == Engine::Wgmma) {
        WarpgroupMath<V, kAKMajor, kBKMajor>::accumulate(layout, thread.recomputed(), pipeline,
                                                         steps, sums);
      } else {
        WarpMath<V, kAKMajor, kBKMajor>::accumulate(layout, thread.recomputed(), pipeline, steps,
                                                    sums);
      }
    });
    TileWriter<V>(layout, arguments, ring, thread.recomputed(), alpha).write(index, sums);
    if (V.shape.store_warps == 0 && layout.output.overlays_stages != 0) {
      if constexpr (V.engine == Engine::Wgmma) {
        ptx::fence_async_proxy();
      }
      ptx::arrive(pipeline.stored());
    }
  }
}

template <TileVariant V>
EINLOOM_DEVICE void run_store_warp(const LayoutView& layout, const Arguments& arguments) {
  constexpr u32 kThreads = V.shape.store_threads();
  StagingRing ring(layout.shared);
  for (u64 index = ptx::block_index();
       (index = wanted_item<V>(layout, arguments, index)) < layout.schedule.work_items;
       index += ptx::block_count()) {
    const u32 thread = ptx::opaque(ptx::thread_index()) % kThreads;
    fill_output_tables<kThreads, kD, kD>(layout, arguments, index, thread);
    ptx::sync_threads(kStoreWarps, kThreads);
    if (index == ptx::block_index()) {
      ptx::wait_for_earlier_kernels();
    }
    ring.drain([&] { store_staged_tile<bytes_of(V.d)>(layout, ring.buffer(), thread); });
    ptx::sync_threads(kStoreWarps, kThreads);
  }
}

template <TileVariant V>
EINLOOM_DEVICE void run_tile_kernel(const LayoutView& layout, const Arguments& arguments,
                                    const TensorMaps* maps) {
  constexpr TileShape kShape = V.shape;
  if (ptx::thread_index() == 0) {
    Pipeline(layout.shared)
        .init_barriers(Loader<V>::arrivals_per_stage(layout), kShape.math_warps());
    if constexpr (kShape.store_warps != 0) {
      StagingRing(layout.shared).init_barriers(kShape);
    }
    if constexpr (V.engine == Engine::Wgmma) {
      ptx::fence_async_proxy();
    }
  }
  ptx::sync_threads(kWholeBlock, kShape.threads());
  // Otherwise each kind of warp waits only once it has filled its first tables.
  if (bytes_of(V.a) > 2 && arguments.condition != Condition::Always) {
    ptx::wait_for_earlier_kernels();
    if (is_skipped(arguments)) {
      return;
    }
  }
  if (V.d == ElementType::F16 && is_gauged(layout) && arguments.gauge.role == GaugeRole::Repeat) {
    ptx::wait_for_earlier_kernels();
    if (declines_to_repeat(arguments.gauge)) {
      return;
    }
  }
  const u32 warp = ptx::warp_index();
  if (kShape.store_warps != 0 && warp >= kShape.math_warps() + kLoaderThreads / kWarpSize) {
    if constexpr (kShape.store_warps != 0) {
      ptx::shrink_registers<kShape.store_registers()>();
      run_store_warp<V>(layout, arguments);
    }
  } else if (warp >= kShape.math_warps()) {
    ptx::shrink_registers<kShape.loader_registers()>();
    Loader<V>(layout, arguments, maps, ptx::thread_index() % kLoaderThreads).run();
  } else {
    ptx::grow_registers<kShape.math_registers()>();
    run_math_warp<V>(layout, arguments,
                     {warp % kShape.math_warps(), ptx::thread_index() % kWarpSize});
  }
}

}  // namespace einloom::kernels
