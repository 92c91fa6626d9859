// The tile kernel and the finish kernel.
#include "emulation/host_kernels.hpp"
#include "emulation/host_ptx.hpp"
#include "planner/common/finish.hpp"
#include "planner/tile/variants.hpp"
// The host PTX layer comes first.
#include "kernels/common/finish_kernel.cuh"
#include "kernels/tile/tile_kernel.cuh"

namespace einloom::emulation {
namespace {

using namespace kernels;

constexpr auto kVariants = [] {
  auto all = detail::tile::kBuiltins;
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

template <TileVariant V>
struct HostTile {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& maps) {
    run_tile_kernel<V>(*static_cast<const TileLayout*>(layout), arguments, &maps);
  }
};

template <FinishVariant V>
struct HostFinish {
  static void run(const void* layout, const Arguments& arguments, const TensorMaps& /*maps*/) {
    run_finish_kernel<V>(*static_cast<const FinishLayout*>(layout), arguments);
  }
};

}  // namespace

HostKernel host_tile_kernel(const detail::KernelSpec& spec) {
  return find_among<kVariants, HostTile>(spec, detail::tile::spec_of);
}

HostKernel host_finish_kernel(const detail::KernelSpec& spec) {
  return find_among<detail::kFinishVariants, HostFinish>(spec, detail::spec_of);
}

}  // namespace einloom::emulation
