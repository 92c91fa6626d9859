// The sliced family.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/sliced/launch.hpp"

// Only this family has a counter.
namespace einloom::kernels::ptx {
inline void increment_counter(i64 address) { atomic_add(address, 1U); }
inline u32 read_counter(i64 address) { return load_global<u32>(address); }
}  // namespace einloom::kernels::ptx

// The host PTX layer comes first.
#include "kernels/sliced/sliced_kernels.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

template <SlicedVariant V>
struct HostSliced {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& /*maps*/) {
    using Layout = std::conditional_t<(V.kernel > SlicedKernel::Slice), ProductLayout, SliceLayout>;
    run_sliced_kernel<V>(*static_cast<const Layout*>(layout), arguments);
  }
};

}  // namespace

HostKernel host_sliced_kernel(const detail::KernelSpec& spec) {
  return find_among<detail::sliced::kBuiltins, HostSliced>(spec, detail::sliced::spec_of);
}

}  // namespace einloom::emulation
