// The entry point of every compiled kernel. The including source defines the macro of its family
// and kVariant, and for a JIT build EINLOOM_SPECIALIZED and kLayout. Then it includes the family.
#pragma once

#ifdef EINLOOM_SPECIALIZED
#define EINLOOM_LAYOUT_PARAMETER(Layout)
#else
#define EINLOOM_LAYOUT_PARAMETER(Layout) , const __grid_constant__ Layout kLayout
#endif

namespace einloom::kernels {

#if defined(EINLOOM_FINISH)

extern "C" __global__ void __launch_bounds__(kFinishThreads, 4) einloom_kernel(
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

#elif defined(EINLOOM_CHAIN)

extern "C" __global__ void __launch_bounds__(kChainThreads, 4) einloom_kernel(
    const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(ChainLayout)) {
  ChainKernel<kVariant>(kLayout, arguments).run();
}

#elif defined(EINLOOM_SLICE)

extern "C" __global__ void __launch_bounds__(kSliceThreads, kVariant.shape.blocks_per_sm)
    einloom_kernel(
        const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(SliceLayout)) {
  run_sliced_kernel<kVariant>(kLayout, arguments);
}

#elif defined(EINLOOM_PRODUCT)

extern "C" __global__ void __launch_bounds__(sliced_threads(kVariant), kVariant.shape.blocks_per_sm)
    einloom_kernel(
        const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(ProductLayout)) {
  run_sliced_kernel<kVariant>(kLayout, arguments);
}

#else

extern "C" __global__ void __launch_bounds__(kVariant.shape.threads(), kVariant.shape.blocks_per_sm)
    einloom_kernel(const __grid_constant__ Arguments arguments,
                   const __grid_constant__ TensorMaps maps EINLOOM_LAYOUT_PARAMETER(TileLayout)) {
  run_tile_kernel<kVariant>(kLayout, arguments, &maps);
}

#endif

}  // namespace einloom::kernels
