// The small kernels.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/small/builtins.hpp"
// The host PTX layer comes first.
#include "kernels/small/copy_kernel.cuh"
#include "kernels/small/sum_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

template <detail::small::Variant V>
struct HostSmall {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& /*maps*/) {
    const auto& own = *static_cast<const SmallLayout*>(layout);
    if constexpr (V.copies) {
      run_small_copy<V.of_kernel.sum>(own, arguments);
    } else {
      SmallSumKernel<V.of_kernel>(own, arguments).run();
    }
  }
};

}  // namespace

HostKernel host_small_kernel(const detail::KernelSpec& spec) {
  return find_among<detail::small::kBuiltins, HostSmall>(spec, detail::small::spec_of);
}

}  // namespace einloom::emulation
