// The entry point of every compiled kernel. The including source defines the macro of its family
// and kVariant, and for a JIT build EINLOOM_SPECIALIZED and kLayout.
#pragma once

#ifdef EINLOOM_SPECIALIZED
#define EINLOOM_LAYOUT_PARAMETER(Layout)
#else
#define EINLOOM_LAYOUT_PARAMETER(Layout) , const __grid_constant__ Layout kLayout
#endif

#if defined(EINLOOM_FINISH)
#include "finish_kernel.cuh"
#elif defined(EINLOOM_MAP)
#include "map_kernel.cuh"
#elif defined(EINLOOM_STREAM)
#include "stream_kernel.cuh"
#else
#include "tile_kernel.cuh"
#endif

namespace einloom::kernels {

#if defined(EINLOOM_FINISH)

extern "C" __global__ void __launch_bounds__(kFinishThreads, 2) einloom_kernel(
    const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(FinishLayout)) {
  run_finish_kernel<kVariant>(kLayout, arguments);
}

#elif defined(EINLOOM_MAP) || defined(EINLOOM_STREAM)

extern "C" __global__ void __launch_bounds__(kVariant.shape.math_threads(),
                                             kVariant.shape.blocks_per_sm)
    einloom_kernel(
        const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(BoxLayout)) {
#ifdef EINLOOM_MAP
  run_map_kernel<kVariant>(kLayout, arguments);
#else
  StreamKernel<kVariant>(kLayout, arguments).run();
#endif
}

#else

extern "C" __global__ void __launch_bounds__(kVariant.shape.threads(), kVariant.shape.blocks_per_sm)
    einloom_kernel(const __grid_constant__ Arguments arguments,
                   const __grid_constant__ TensorMaps maps EINLOOM_LAYOUT_PARAMETER(TileLayout)) {
  run_tile_kernel<kVariant>(kLayout, arguments, &maps);
}

#endif

}  // namespace einloom::kernels
