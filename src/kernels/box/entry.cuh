// The entry points of the map and stream kernels.
#pragma once

#include "kernels/box/layout.hpp"
#include "kernels/common/entry.cuh"

EINLOOM_LAYOUT_CONSTANT(BoxLayout)

#ifdef EINLOOM_ENTRY_MAP
#include "kernels/box/map_kernel.cuh"
#else
#include "kernels/box/stream_kernel.cuh"
#endif

namespace einloom::kernels {

#ifdef EINLOOM_ENTRY_MAP
constexpr BoxKernel kKernel = BoxKernel::Map;
#else
constexpr BoxKernel kKernel = BoxKernel::Stream;
#endif

constexpr BoxVariant kVariant = {
    kKernel,       ElementType{spec::a}, ElementType{spec::b}, ElementType{spec::computed},
    spec::threads, spec::rows,           spec::columns,        spec::blocks_per_sm};

EINLOOM_KERNEL(spec::threads, spec::blocks_per_sm)
(const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(BoxLayout)) {
#ifdef EINLOOM_ENTRY_MAP
  run_map_kernel<kVariant>(kLayout, arguments);
#else
  StreamKernel<kVariant>(kLayout, arguments).run();
#endif
}

}  // namespace einloom::kernels
