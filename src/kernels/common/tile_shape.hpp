// How the warps of a block share a tile of a matrix product.
#pragma once

#include "kernels/common/types.hpp"

namespace einloom::kernels {

constexpr u32 kLoaderThreads = 128;
constexpr u32 kFragmentRows = 16;
constexpr u32 kFragmentColumns = 8;
// wgmma reads operand tiles as 64 x 64 blocks of 128-byte swizzled lines.
constexpr u32 kSwizzleWidth = 64;
constexpr u32 kSwizzleLineBytes = 128;
constexpr u32 kSwizzleBlockBytes = kSwizzleWidth * kSwizzleLineBytes;

// For wgmma: the address, the bytes between blocks of 64 free positions and those between groups of
// 8 lines, all in units of 16 bytes; then the 128-byte swizzle.
constexpr u64 swizzled_descriptor(u32 address) {
  return u64{address / 16} | u64{kSwizzleBlockBytes / 16} << 16 |
         u64{8 * kSwizzleLineBytes / 16} << 32 | u64{1} << 62;
}

// A tile is a grid of math warps, each of which holds a grid of 16 x 8 fragments of sums.
struct TileShape {
  u32 warps_m;
  u32 warps_n;
  u32 fragments_m;
  u32 fragments_n;
  u32 blocks_per_sm;
  // None or four. They take finished tiles to D while the math warps go on with the next.
  u32 store_warps = 0;

  constexpr u32 rows() const { return warps_m * fragments_m * kFragmentRows; }
  constexpr u32 columns() const { return warps_n * fragments_n * kFragmentColumns; }
  constexpr u32 math_warps() const { return warps_m * warps_n; }
  constexpr u32 math_threads() const { return math_warps() * kWarpSize; }
  constexpr u32 store_threads() const { return store_warps * kWarpSize; }
  constexpr u32 threads() const { return math_threads() + kLoaderThreads + store_threads(); }

  // Registers per thread at launch, and after the other warps have handed theirs over on sm_90a.
  constexpr u32 launch_registers() const { return 65536 / (blocks_per_sm * threads()) / 8 * 8; }
  constexpr u32 loader_registers() const {
    return launch_registers() >= 128 && fragments_m * fragments_n <= 32 ? 72 : 56;
  }
  constexpr u32 store_registers() const { return launch_registers() >= 128 ? 72 : 56; }
  constexpr u32 math_registers() const {
    const u32 left = launch_registers() * threads() - loader_registers() * kLoaderThreads -
                     store_registers() * store_threads();
    return left / math_threads() / 8 * 8;
  }

  constexpr bool operator==(const TileShape&) const = default;
};

}  // namespace einloom::kernels
