#include "emulation/host_kernels.hpp"

#include <algorithm>

#include "emulation/host_ptx.hpp"
// The host PTX layer comes first.
#include "kernels/finish_kernel.cuh"
#include "kernels/tile_kernel.cuh"
#include "support/access.hpp"

namespace einloom::emulation {
namespace {

using namespace kernels;

constexpr detail::VariantList kVariants = [] {
  detail::VariantList all = detail::builtin_variants();
  const auto add = [&](Engine engine, ElementType type, TileShape shape) {
    all.push_back({engine, type, type, type, shape});
  };
  add(Engine::HalfMma, ElementType::F16, {4, 1, 3, 3, 2});
  add(Engine::HalfMma, ElementType::BF16, {2, 4, 1, 1, 2});
  add(Engine::Wgmma, ElementType::F16, {4, 1, 2, 12, 2});
  add(Engine::Wgmma, ElementType::BF16, {8, 1, 2, 4, 1});
  add(Engine::Fp64Mma, ElementType::F64, {8, 1, 1, 9, 1});
  add(Engine::Fp64Mma, ElementType::F32, {1, 4, 3, 1, 2});
  add(Engine::Wgmma, ElementType::F16, {8, 1, 1, 10, 1, 4});
  add(Engine::HalfMma, ElementType::F16, {2, 2, 2, 2, 2, 4});
  add(Engine::Fp64Mma, ElementType::F64, {2, 2, 2, 2, 2, 4});
  return all;
}();

using HostKernel = void (*)(const void* layout, const Arguments&, const TensorMaps*);

template <Variant V>
void host_kernel([[maybe_unused]] const void* layout, [[maybe_unused]] const Arguments& arguments,
                 [[maybe_unused]] const TensorMaps* maps) {
  if constexpr (V.engine == Engine::Finish) {
    run_finish_kernel<V>(*static_cast<const FinishLayout*>(layout), arguments);
  } else if constexpr (is_tile_engine(V.engine)) {
    run_tile_kernel<V>(*static_cast<const TileLayout*>(layout), arguments, maps);
  }
}

template <std::size_t... Index>
constexpr std::array<HostKernel, sizeof...(Index)> make_kernels(
    std::index_sequence<Index...> /*all*/) {
  return {host_kernel<kVariants[Index]>...};
}

HostKernel kernel_of(const Variant& variant) {
  constexpr auto kKernels = make_kernels(std::make_index_sequence<kVariants.size()>());
  return kKernels.at(std::find(kVariants.begin(), kVariants.end(), variant) - kVariants.begin());
}

kernels::TensorMap encode(const TensorMapBuilder& builder, i64 address) {
  builder.check(reinterpret_cast<const void*>(address));
  const auto& dimensions = detail::Access::description(builder).dimensions;
  ptx::HostTensorMap host{address, {}, {}, {}};
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    host.box[i] = dimensions[i].box;
    host.extents[i] = dimensions[i].extent;
    host.stride_bytes[i] = i == 0 ? 2 : dimensions[i].stride_bytes;
  }
  kernels::TensorMap map{};
  std::memcpy(&map, &host, sizeof(host));
  return map;
}

}  // namespace

bool has_host_kernel(const Variant& variant) {
  return std::find(kVariants.begin(), kVariants.end(), variant) != kVariants.end();
}

void launch(const detail::TileLaunch& tile, const Arguments& arguments) {
  TensorMaps maps{};
  for (const int which : {0, 1}) {
    if (const auto& shape = tile.tensor_maps[which]) {
      maps.operands[which] = encode(*shape, arguments.address[which]);
    }
  }
  const HostKernel kernel = kernel_of(tile.variant);
  for (unsigned index = 0; index < tile.blocks; ++index) {
    run_block({index, tile.blocks, tile.variant.shape.threads(), tile.shared_bytes},
              [&] { kernel(&tile.layout, arguments, &maps); });
  }
}

void launch(const detail::FinishLaunch& finish, const Arguments& arguments) {
  const HostKernel kernel = kernel_of(finish.variant);
  for (unsigned index = 0; index < finish.blocks; ++index) {
    run_block({index, finish.blocks, kFinishThreads, finish.shared_bytes},
              [&] { kernel(&finish.layout, arguments, nullptr); });
  }
}

}  // namespace einloom::emulation
