// The compile-time half of a tile kernel's description.
#pragma once

#include "kernels/common/tile_shape.hpp"

namespace einloom::kernels {

enum class Engine : u32 {
  Fma,      // fused multiply-adds in D's precision, FP32 at least
  Fp64Mma,  // FP64 tensor cores; FP32 inputs are widened
  HalfMma,  // 16-bit mma.sync
  Wgmma,    // 16-bit warpgroup MMA, sm_90a only
};

struct TileVariant {
  Engine engine;
  ElementType a;
  ElementType b;
  ElementType d;
  TileShape shape;

  constexpr bool operator==(const TileVariant&) const = default;
};

// The loads that a loader thread has in flight when it copies through registers.
constexpr u32 register_load_batch(const TileShape& shape, bool specialized) {
  return specialized && shape.loader_registers() > 56 ? 16 : 8;
}

}  // namespace einloom::kernels
