// The kernels that are compiled with the library. Each serves every layout of its types.
#pragma once

#include <array>

#include "kernels/variant.hpp"

namespace einloom::detail {

using kernels::ElementType;
using kernels::Engine;
using kernels::TileShape;
using kernels::Variant;

namespace shapes {
constexpr TileShape k64x64 = {2, 2, 2, 4, 2};
constexpr TileShape k64x32 = {2, 2, 2, 2, 2};
constexpr TileShape k64x32Wide = {4, 2, 1, 2, 1};
constexpr TileShape k128x32 = {4, 1, 2, 4, 2};
constexpr TileShape k256x32 = {4, 1, 4, 4, 2};
constexpr TileShape k64x80 = {2, 2, 2, 5, 2};
constexpr TileShape k128x80 = {4, 1, 2, 10, 2};
constexpr TileShape k128x64 = {4, 2, 2, 4, 1};
constexpr TileShape k128x128 = {2, 4, 4, 4, 1};
constexpr TileShape k128x64Paired = {2, 2, 4, 4, 2};
constexpr TileShape kHopper128x128 = {8, 1, 1, 16, 1};
constexpr TileShape kHopper128x256 = {8, 1, 1, 32, 1};
}  // namespace shapes

// The rows and the columns of the larger built-in stream kernel.
constexpr int kStreamSide = 4;

constexpr Variant builtin_map(ElementType computed) {
  return {Engine::Map, ElementType::Any, ElementType::Any, computed, {8, 1, 1, 1, 4}};
}

constexpr Variant builtin_stream(ElementType input, ElementType sum, bool many_sums) {
  const kernels::u32 side = many_sums ? kStreamSide : 1;
  const kernels::u32 blocks =
      many_sums ? (sum == ElementType::C128 ? 1 : 2) : (input == ElementType::Any ? 2 : 3);
  return {Engine::Stream, input, input, sum, {8, 1, side, side, blocks}};
}

// A constant, so that the tests can instantiate each variant on the host.
struct VariantList {
  std::array<Variant, 96> entries{};
  std::size_t count = 0;

  constexpr void push_back(const Variant& variant) { entries.at(count++) = variant; }
  constexpr const Variant* begin() const { return entries.data(); }
  constexpr const Variant* end() const { return begin() + count; }
  constexpr std::size_t size() const { return count; }
  constexpr const Variant& operator[](std::size_t index) const { return entries.at(index); }
};

// Those for which runs_on() in variants.hpp holds are compiled for an architecture.
constexpr VariantList builtin_variants() {
  using Type = ElementType;
  using namespace shapes;
  VariantList all;
  const auto add = [&](Engine engine, Type a, Type b, Type d,
                       std::initializer_list<TileShape> tile_shapes) {
    for (const TileShape& shape : tile_shapes) {
      all.push_back({engine, a, b, d, shape});
    }
  };
  for (const Type half : {Type::F16, Type::BF16}) {
    add(Engine::HalfMma, half, half, half, {k128x32, k256x32, k128x80, k128x128});
    add(Engine::HalfMma, half, half, Type::F32, {k128x32, k128x128});
    add(Engine::Wgmma, half, half, half, {kHopper128x128, kHopper128x256});
    add(Engine::Wgmma, half, half, Type::F32, {kHopper128x128});
  }
  add(Engine::Fma, Type::F32, Type::F32, Type::F32, {k64x64, k128x32, k128x128});
  add(Engine::Fma, Type::C64, Type::C64, Type::C64, {k64x32, k128x64});
  add(Engine::Fma, Type::C64, Type::F32, Type::C64, {k64x32});
  for (const Type real : {Type::F32, Type::F64}) {
    add(Engine::Fp64Mma, real, real, real, {k64x80, k128x32, k128x64Paired, k128x128});
  }
  for (const Type complex : {Type::C64, Type::C128}) {
    add(Engine::Fp64Mma, complex, complex, complex, {k64x32, k128x64});
  }
  add(Engine::Fp64Mma, Type::F32, Type::F32, Type::F64, {k64x64});
  add(Engine::Fp64Mma, Type::C64, Type::C64, Type::C128, {k64x32});
  add(Engine::Fp64Mma, Type::C64, Type::F32, Type::C64, {k64x32});
  add(Engine::Fp64Mma, Type::C64, Type::F32, Type::C128, {k64x32Wide});
  add(Engine::Fp64Mma, Type::C128, Type::F64, Type::C128, {k64x32Wide});

  const auto add_finish = [&](Type sum, std::initializer_list<Type> outputs) {
    for (const Type d : outputs) {
      all.push_back({Engine::Finish, sum, sum, d, {}});
    }
  };
  add_finish(Type::F32, {Type::F16, Type::BF16, Type::F32});
  add_finish(Type::F64, {Type::F32, Type::F64});
  add_finish(Type::C64, {Type::C64});
  add_finish(Type::C128, {Type::C64, Type::C128});

  for (const Type type : {Type::F16, Type::BF16, Type::F32, Type::F64, Type::C64, Type::C128}) {
    const Type sum = bytes_of(type) == 2 ? Type::F32 : type;
    all.push_back(builtin_stream(type, sum, false));
    all.push_back(builtin_stream(type, sum, true));
    if (sum == type) {
      all.push_back(builtin_stream(Type::Any, sum, false));
      all.push_back(builtin_map(sum));
    }
  }
  return all;
}

}  // namespace einloom::detail
