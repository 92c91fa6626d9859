// The fused kernels.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/fused/builtins.hpp"
// The host PTX layer comes first.
#include "kernels/fused/fused_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

template <FusedVariant V>
struct HostFused {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& maps) {
    FusedKernel<V>(*static_cast<const FusedLayout*>(layout), arguments,
                   reinterpret_cast<const MoreInputs&>(maps))
        .run();
  }
};

}  // namespace

HostKernel host_fused_kernel(const detail::KernelSpec& spec) {
  return find_among<detail::fused::kBuiltins, HostFused>(spec, detail::fused::spec_of);
}

}  // namespace einloom::emulation
