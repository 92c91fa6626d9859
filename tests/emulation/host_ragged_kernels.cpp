// The kernels of block-sparse steps.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/ragged/builtins.hpp"
// The host PTX layer comes first.
#include "kernels/ragged/list_kernel.cuh"
#include "kernels/ragged/product_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

// Those of sm_90, and the two that other cards have in their place.
constexpr auto kProducts = [] {
  std::array<RaggedVariant, 10> variants = {
      detail::ragged::variant_for(ElementType::F32, false, 80),
      detail::ragged::variant_for(ElementType::C64, false, 80)};
  for (std::size_t i = 0; i < 8; ++i) {
    variants.at(2 + i) =
        detail::ragged::variant_for(detail::ragged::kTypes.at(i / 2), i % 2 == 1, 90);
  }
  return variants;
}();

template <class Kernel>
struct HostRagged {
  static void run(const void* parameter, const Arguments& /*arguments*/,
                  const TensorMaps& /*maps*/) {
    Kernel(*static_cast<const RaggedArguments*>(parameter)).run();
  }
};

template <RaggedVariant Variant>
using HostProduct = HostRagged<RaggedProductKernel<Variant>>;

template <ElementType Type>
using HostList = HostRagged<RaggedListKernel<Type>>;

}  // namespace

HostKernel host_ragged_kernel(const detail::KernelSpec& spec) {
  const HostKernel list =
      find_among<detail::ragged::kTypes, HostList>(spec, detail::ragged::list_spec);
  return list != nullptr ? list
                         : find_among<kProducts, HostProduct>(spec, detail::ragged::product_spec);
}

}  // namespace einloom::emulation
