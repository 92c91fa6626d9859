// The coupling kernels.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/coupling/builtins.hpp"
// The host PTX layer comes first.
#include "kernels/coupling/coupling_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

template <ElementType V>
struct HostCoupling {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& maps) {
    CouplingKernel<V>(*static_cast<const CouplingLayout*>(layout), arguments,
                      reinterpret_cast<const CoupledInputs&>(maps))
        .run();
  }
};

}  // namespace

HostKernel host_coupling_kernel(const detail::KernelSpec& spec) {
  return find_among<detail::coupling::kBuiltins, HostCoupling>(spec, detail::coupling::spec_of);
}

}  // namespace einloom::emulation
