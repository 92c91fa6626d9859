// The kernels' real source, compiled for the host.
#pragma once

#include <algorithm>

#include "launch/program.hpp"

namespace einloom::emulation {

using HostKernel = void (*)(const void* layout, const kernels::Arguments&,
                            const kernels::TensorMaps&);

// Each is null for a kernel of another family. A JIT kernel gets a general build that takes its
// layout as a parameter: of the tile kernels, only a few odd shapes have one.
HostKernel host_tile_kernel(const detail::KernelSpec& spec);
HostKernel host_finish_kernel(const detail::KernelSpec& spec);
HostKernel host_box_kernel(const detail::KernelSpec& spec);
HostKernel host_sliced_kernel(const detail::KernelSpec& spec);
HostKernel host_pedantic_kernel(const detail::KernelSpec& spec);
HostKernel host_integer_kernel(const detail::KernelSpec& spec);
HostKernel host_small_kernel(const detail::KernelSpec& spec);

// They take the addresses of further inputs in place of the tensor maps.
HostKernel host_fused_kernel(const detail::KernelSpec& spec);
HostKernel host_coupling_kernel(const detail::KernelSpec& spec);

// It takes its one parameter in place of a layout.
HostKernel host_ragged_kernel(const detail::KernelSpec& spec);

// Host<variant>::run for the one of the Variants that has this spec, whatever its layout.
template <const auto& Variants, template <auto> class Host, class SpecOf>
HostKernel find_among(const detail::KernelSpec& spec, SpecOf spec_of) {
  constexpr auto kKernels = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array<HostKernel, Variants.size()>{Host<Variants[Index]>::run...};
  }
  (std::make_index_sequence<Variants.size()>());
  for (std::size_t i = 0; i < Variants.size(); ++i) {
    if (const detail::KernelSpec known = spec_of(Variants[i]);
        known.entry == spec.entry && known.arguments == spec.arguments) {
      return kKernels[i];
    }
  }
  return nullptr;
}

}  // namespace einloom::emulation
