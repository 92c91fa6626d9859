// The chain kernel.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/pedantic/chain.hpp"
// The host PTX layer comes first.
#include "kernels/pedantic/chain_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

template <ElementType Sum>
struct HostChain {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& /*maps*/) {
    ChainKernel<Sum>(*static_cast<const ChainLayout*>(layout), arguments).run();
  }
};

}  // namespace

HostKernel host_pedantic_kernel(const detail::KernelSpec& spec) {
  return find_among<detail::pedantic::kBuiltins, HostChain>(spec, detail::pedantic::spec_of);
}

}  // namespace einloom::emulation
