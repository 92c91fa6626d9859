// The entry point of every compiled kernel. The including source defines kVariant, and for a JIT
// build EINLOOM_SPECIALIZED and kLayout.
#pragma once

#include "finish_kernel.cuh"
#include "tile_kernel.cuh"

namespace einloom::kernels {

#if defined(EINLOOM_FINISH)

extern "C" __global__ void __launch_bounds__(kFinishThreads, 2)
    einloom_kernel(const __grid_constant__ Arguments arguments,
                   const __grid_constant__ FinishLayout layout) {
  run_finish_kernel<kVariant>(layout, arguments);
}

#elif defined(EINLOOM_SPECIALIZED)

extern "C" __global__ void __launch_bounds__(kVariant.shape.threads(), kVariant.shape.blocks_per_sm)
    einloom_kernel(const __grid_constant__ Arguments arguments,
                   const __grid_constant__ TensorMaps maps) {
  run_tile_kernel<kVariant>(kLayout, arguments, &maps);
}

#else

extern "C" __global__ void __launch_bounds__(kVariant.shape.threads(), kVariant.shape.blocks_per_sm)
    einloom_kernel(const __grid_constant__ Arguments arguments,
                   const __grid_constant__ TensorMaps maps,
                   const __grid_constant__ TileLayout layout) {
  run_tile_kernel<kVariant>(layout, arguments, &maps);
}

#endif

}  // namespace einloom::kernels
