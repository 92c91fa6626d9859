// The sliced family.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/sliced/launch.hpp"

// Only this family has these.
namespace einloom::kernels::ptx {
inline void increment_counter(i64 address) { atomic_add(address, 1U); }
inline u32 read_counter(i64 address) { return load_global<u32>(address); }
inline u32 take_ticket(i64 address) {
  increment_counter(address);
  return read_counter(address) - 1;
}
inline void set_bits(i64 address, u32 bits) { store_global(address, read_counter(address) | bits); }
inline u32 small_remainder(u32 value, float inverse, float divisor) {
  return value - static_cast<u32>(value * double{inverse}) * static_cast<u32>(divisor);
}
inline u32 pack_bytes(u32 a, u32 b, u32 c, u32 d) {
  return a % 256 | b % 256 << 8 | c % 256 << 16 | d << 24;
}
}  // namespace einloom::kernels::ptx

// The host PTX layer comes first.
#include "kernels/sliced/sliced_kernels.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

template <SlicedVariant V>
struct HostSliced {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& /*maps*/) {
    using Layout = std::conditional_t<
        V.kernel == SlicedKernel::Rebuild, RebuildLayout,
        std::conditional_t<multiplies_panels(V.kernel), ProductLayout, SliceLayout>>;
    run_sliced_kernel<V>(*static_cast<const Layout*>(layout), arguments);
  }
};

}  // namespace

HostKernel host_sliced_kernel(const detail::KernelSpec& spec) {
  return find_among<detail::sliced::kBuiltins, HostSliced>(spec, detail::sliced::spec_of);
}

}  // namespace einloom::emulation
