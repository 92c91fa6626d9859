// The integer kernel.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/integer/launch.hpp"
// The host PTX layer comes first.
#include "kernels/integer/integer_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

template <ElementType Sum>
struct HostInteger {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& /*maps*/) {
    IntegerKernel<Sum>(*static_cast<const IntegerLayout*>(layout), arguments).run();
  }
};

}  // namespace

HostKernel host_integer_kernel(const detail::KernelSpec& spec) {
  return find_among<detail::integer::kBuiltins, HostInteger>(spec, detail::integer::spec_of);
}

}  // namespace einloom::emulation
