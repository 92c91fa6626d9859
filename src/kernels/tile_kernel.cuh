// The contraction kernel of the gather-tile and Hopper families. A persistent block has four loader
// warps and four or eight math warps, which meet only at the pipeline's barriers.
#pragma once

#include "loader.cuh"
#include "tile_writer.cuh"
#include "warp_math.cuh"
#include "warpgroup_math.cuh"

namespace einloom::kernels {

template <Variant V>
EINLOOM_DEVICE void run_math_warp(const TileLayout& layout, const Arguments& arguments,
                                  MathThread<V.shape> thread) {
  Pipeline pipeline(layout.shared);
  for (u64 index = ptx::block_index(); index < layout.schedule.work_items;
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
    TileWriter<V>(layout, arguments, thread.recomputed()).write(index, sums);
    if (layout.output.overlays_stages != 0) {
      if constexpr (V.engine == Engine::Wgmma) {
        ptx::fence_async_proxy();
      }
      ptx::arrive(pipeline.stored());
    }
  }
}

template <Variant V>
EINLOOM_DEVICE void run_tile_kernel(const TileLayout& layout, const Arguments& arguments,
                                    const TensorMaps* maps) {
  constexpr TileShape kShape = V.shape;
  if (ptx::thread_index() == 0) {
    Pipeline(layout.shared)
        .init_barriers(Loader<V>::arrivals_per_stage(layout), kShape.math_warps());
    if constexpr (V.engine == Engine::Wgmma) {
      ptx::fence_async_proxy();
    }
  }
  ptx::sync_threads(kWholeBlock, kShape.threads());
  ptx::wait_for_earlier_kernels();
  if (bytes_of(V.a) > 2 && is_skipped(arguments)) {
    return;
  }
  const u32 warp = ptx::warp_index();
  if (warp >= kShape.math_warps()) {
    ptx::shrink_registers<kShape.loader_registers()>();
    Loader<V>(layout, arguments, maps, ptx::thread_index() % kLoaderThreads).run();
  } else {
    ptx::grow_registers<kShape.math_registers()>();
    run_math_warp<V>(layout, arguments,
                     {warp % kShape.math_warps(), ptx::thread_index() % kWarpSize});
  }
}

}  // namespace einloom::kernels
