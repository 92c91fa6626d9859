// The map and stream kernels. A JIT layout runs on a kernel that has at least its rows and columns.
#include <algorithm>

#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
// The host PTX layer comes first.
#include "kernels/map_kernel.cuh"
#include "kernels/stream_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

constexpr detail::VariantList kVariants = [] {
  detail::VariantList all = builtin_variants_with(
      [](Engine engine) { return engine == Engine::Map || engine == Engine::Stream; });
  for (const u32 columns : {1U, kMaxRegisterSide}) {
    for (const ElementType sum :
         {ElementType::F32, ElementType::F64, ElementType::C64, ElementType::C128}) {
      all.push_back({Engine::Stream,
                     ElementType::Any,
                     ElementType::Any,
                     sum,
                     {8, 1, kMaxRegisterSide, columns, 1}});
    }
  }
  return all;
}();

template <Variant V>
void host_kernel(const BoxLayout& layout, const Arguments& arguments) {
  if constexpr (V.engine == Engine::Map) {
    run_map_kernel<V, true>(layout, arguments);
  } else {
    StreamKernel < V, V.shape.fragments_m<kMaxRegisterSide>(layout, arguments).run();
  }
}

template <std::size_t... Index>
constexpr auto make_kernels(std::index_sequence<Index...> /*all*/) {
  return std::array{host_kernel<kVariants[Index]>...};
}

}  // namespace

void launch(const detail::box::Launch& box, const Arguments& arguments) {
  const Variant& wanted = box.variant;
  // Only a built-in stream kernel has room for corners.
  const bool persistent =
      box.shared_bytes_with_c == box.layout.corners_offset + kKeptCorners * kCornerBytes;
  const Variant* found =
      std::find_if(kVariants.begin(), kVariants.end(), [&](const Variant& variant) {
        const bool for_jit = variant.shape.fragments_m == kMaxRegisterSide;
        return variant.engine == wanted.engine &&
               (wanted.engine == Engine::Map || for_jit != persistent) &&
               (variant == wanted || variant.a == ElementType::Any) && variant.d == wanted.d &&
               variant.shape.fragments_m >= wanted.shape.fragments_m &&
               variant.shape.fragments_n >= wanted.shape.fragments_n;
      });
  const auto kernel =
      make_kernels(std::make_index_sequence<kVariants.size()>()).at(found - kVariants.begin());
  for (unsigned index = 0; index < box.blocks; ++index) {
    run_block({index, box.blocks, box.threads, box.shared_bytes(arguments)},
              [&] { kernel(box.layout, arguments); });
  }
}

}  // namespace einloom::emulation
