// The map and stream kernels.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/box/launch.hpp"
// The host PTX layer comes first.
#include "kernels/box/map_kernel.cuh"
#include "kernels/box/stream_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

// A JIT stream layout runs on a kernel that has at least its rows and columns.
constexpr BoxVariant general_stream(ElementType sum, u32 columns) {
  return {BoxKernel::Stream,
          ElementType::Any,
          ElementType::Any,
          sum,
          kMaxBoxThreads,
          kMaxRegisterSide,
          columns == 1 ? 1 : kMaxRegisterSide,
          1};
}

constexpr auto kVariants = [] {
  auto all = detail::box::kBuiltins;
  for (const u32 columns : {1U, kMaxRegisterSide}) {
    for (const ElementType sum :
         {ElementType::F32, ElementType::F64, ElementType::C64, ElementType::C128}) {
      all.push_back(general_stream(sum, columns));
    }
  }
  return all;
}();

template <BoxVariant V>
struct HostBox {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& /*maps*/) {
    constexpr bool kPersistent = V.rows != kMaxRegisterSide;
    if constexpr (V.kernel == BoxKernel::Map) {
      run_map_kernel<V, true>(*static_cast<const BoxLayout*>(layout), arguments);
    } else if constexpr (V.kernel == BoxKernel::Copy) {
      run_copy_kernel<bytes_of(V.a)>(*static_cast<const BoxLayout*>(layout), arguments);
    } else {
      StreamKernel<V, kPersistent>(*static_cast<const BoxLayout*>(layout), arguments).run();
    }
  }
};

u32 argument_of(const detail::KernelSpec& spec, std::string_view name) {
  return std::ranges::find(spec.arguments, name, &detail::KernelSpec::Argument::name)->value;
}

}  // namespace

HostKernel host_box_kernel(const detail::KernelSpec& spec) {
  using detail::box::spec_of;
  if (!spec.is_specialized() || (spec.entry != "MAP" && spec.entry != "STREAM")) {
    return find_among<kVariants, HostBox>(spec, spec_of);
  }
  const ElementType computed{argument_of(spec, "computed")};
  return host_box_kernel(spec_of(spec.entry == "MAP"
                                     ? detail::box::builtin_map(computed)
                                     : general_stream(computed, argument_of(spec, "columns"))));
}

}  // namespace einloom::emulation
