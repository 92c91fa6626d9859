// The entry points of the map, copy and stream kernels.
#pragma once

#include "kernels/box/layout.hpp"
#include "kernels/common/entry.cuh"

EINLOOM_LAYOUT_CONSTANT(BoxLayout)

#ifdef EINLOOM_ENTRY_STREAM
#include "kernels/box/stream_kernel.cuh"
#else
#include "kernels/box/map_kernel.cuh"
#endif

namespace einloom::kernels {

#ifdef EINLOOM_ENTRY_STREAM
constexpr BoxKernel kKernel = BoxKernel::Stream;
#elif defined(EINLOOM_ENTRY_COPY)
constexpr BoxKernel kKernel = BoxKernel::Copy;
#else
constexpr BoxKernel kKernel = BoxKernel::Map;
#endif

constexpr BoxVariant kVariant = {
    kKernel,       ElementType{spec::a}, ElementType{spec::b}, ElementType{spec::computed},
    spec::threads, spec::rows,           spec::columns,        spec::blocks_per_sm};

EINLOOM_KERNEL(spec::threads, spec::blocks_per_sm)
(const __grid_constant__ Arguments arguments EINLOOM_LAYOUT_PARAMETER(BoxLayout)) {
#if defined(EINLOOM_ENTRY_STREAM)
  StreamKernel<kVariant>(kLayout, arguments).run();
#elif defined(EINLOOM_ENTRY_COPY)
  run_copy_kernel<bytes_of(kVariant.a)>(kLayout, arguments);
#else
  run_map_kernel<kVariant>(kLayout, arguments);
#endif
}

}  // namespace einloom::kernels
