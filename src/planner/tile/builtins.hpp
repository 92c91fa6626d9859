// The tile kernels that are compiled with the library. Each serves every layout of its types.
#pragma once

#include "kernels/tile/variant.hpp"
#include "planner/common/layout_parts.hpp"
#include "planner/common/variant_list.hpp"

namespace einloom::detail::tile {

using kernels::Engine;
using kernels::TileVariant;

namespace shapes {
constexpr TileShape k16x128 = {1, 4, 1, 4, 2};
constexpr TileShape k48x128 = {1, 4, 3, 4, 2};
constexpr TileShape k64x16 = {2, 2, 2, 1, 2};
constexpr TileShape k64x32 = {2, 2, 2, 2, 2};
constexpr TileShape k64x32Wide = {4, 2, 1, 2, 1};
constexpr TileShape k64x40 = {4, 1, 1, 5, 2};
constexpr TileShape k64x64 = {2, 2, 2, 4, 2};
constexpr TileShape k64x80 = {2, 2, 2, 5, 2};
constexpr TileShape k64x128 = {2, 4, 2, 4, 1};
constexpr TileShape k64x160 = {2, 4, 2, 5, 1};
constexpr TileShape k96x80 = {2, 2, 3, 5, 2};
constexpr TileShape k96x160 = {2, 4, 3, 5, 1};
constexpr TileShape k128x32 = {4, 1, 2, 4, 2};
constexpr TileShape k128x48 = {4, 1, 2, 6, 2};
constexpr TileShape k128x64 = {4, 2, 2, 4, 1};
constexpr TileShape k128x64Paired = {2, 2, 4, 4, 2};
constexpr TileShape k128x72 = {8, 1, 1, 9, 1};
constexpr TileShape k128x80 = {4, 1, 2, 10, 2};
constexpr TileShape k128x128 = {2, 4, 4, 4, 1};
constexpr TileShape k128x128Flat = {4, 2, 2, 8, 1};
constexpr TileShape k192x96 = {4, 2, 3, 6, 1};
constexpr TileShape k192x48 = {4, 2, 3, 3, 1};
constexpr TileShape k256x16 = {4, 1, 4, 2, 2};
constexpr TileShape k256x24 = {4, 1, 4, 3, 2};
constexpr TileShape k256x32 = {4, 1, 4, 4, 2};
constexpr TileShape k256x32Flat = {8, 1, 2, 4, 1};
constexpr TileShape k256x48 = {4, 1, 4, 6, 2};
constexpr TileShape k256x72 = {8, 1, 2, 9, 1};
constexpr TileShape k512x24 = {8, 1, 4, 3, 1};
constexpr TileShape kHopper64x128 = {4, 1, 1, 16, 2};
constexpr TileShape kHopper128x128 = {8, 1, 1, 16, 1};
constexpr TileShape kHopper128x160 = {8, 1, 1, 20, 1};
constexpr TileShape kHopper128x256 = {8, 1, 1, 32, 1};
constexpr TileShape kHopper256x160 = {8, 1, 2, 20, 1};

constexpr TileShape with_store_warps(TileShape shape) {
  shape.store_warps = 4;
  return shape;
}
}  // namespace shapes

// Those for which runs_on() in variants.hpp holds are compiled for an architecture.
inline constexpr auto kBuiltins = [] {
  using Type = ElementType;
  using namespace shapes;
  VariantList<TileVariant, 128> all;
  const auto add = [&](Engine engine, Type a, Type b, Type d,
                       std::initializer_list<TileShape> tile_shapes) {
    for (const TileShape& shape : tile_shapes) {
      all.push_back({engine, a, b, d, shape});
    }
  };
  for (const Type half : {Type::F16, Type::BF16}) {
    add(Engine::HalfMma, half, half, half, {k128x32, k256x32, k256x48, k512x24, k128x80, k128x128});
    add(Engine::HalfMma, half, half, half,
        {with_store_warps(k256x32Flat), with_store_warps(k256x72), with_store_warps(k512x24)});
    add(Engine::HalfMma, half, half, Type::F32, {k128x32, k128x128});
    add(Engine::Wgmma, half, half, half,
        {kHopper64x128, kHopper128x128, kHopper128x160, kHopper128x256, kHopper256x160,
         with_store_warps(kHopper128x160)});
    add(Engine::Wgmma, half, half, Type::F32, {kHopper128x128});
    add(Engine::Fma, half, half, half, {k64x64});
    add(Engine::Fma, half, half, Type::F32, {k64x64});
  }
  add(Engine::Fma, Type::F32, Type::F32, Type::F32, {k16x128, k64x64, k128x32, k128x128});
  add(Engine::Fma, Type::C64, Type::C64, Type::C64, {k64x32, k128x64});
  add(Engine::Fma, Type::C64, Type::F32, Type::C64, {k64x32});
  add(Engine::Fma, Type::C64, Type::C64, Type::C128, {k64x32Wide});
  add(Engine::Fma, Type::C128, Type::C128, Type::C128, {k64x32Wide});
  for (const Type real : {Type::F32, Type::F64}) {
    add(Engine::Fp64Mma, real, real, real,
        {k16x128, k64x80, k96x80, k128x32, k128x128Flat, k256x16, k256x24});
    add(Engine::Fp64Mma, real, real, real,
        {with_store_warps(k64x128), with_store_warps(k96x160), with_store_warps(k192x48)});
  }
  add(Engine::Fp64Mma, Type::F32, Type::F32, Type::F32, {k64x160, k128x48});
  add(Engine::Fp64Mma, Type::F64, Type::F64, Type::F64,
      {k48x128, k96x160, k128x64Paired, k128x72, k192x96});
  for (const Type complex : {Type::C64, Type::C128}) {
    add(Engine::Fp64Mma, complex, complex, complex, {k64x16, k64x32, k64x40, k128x64});
  }
  add(Engine::Fp64Mma, Type::F32, Type::F32, Type::F64, {k64x64});
  add(Engine::Fp64Mma, Type::C64, Type::C64, Type::C128, {k64x32});
  add(Engine::Fp64Mma, Type::C64, Type::F32, Type::C64, {k64x32});
  add(Engine::Fp64Mma, Type::C64, Type::F32, Type::C128, {k64x32Wide});
  add(Engine::Fp64Mma, Type::C128, Type::F64, Type::C128, {k64x32Wide});
  return all;
}();

}  // namespace einloom::detail::tile
