// The compile-time half of a kernel's description. Host and device code share this file, so it
// includes nothing: a standard header would triple the time of a JIT compilation.
#pragma once

namespace einloom::kernels {

using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// A kernel for Any type takes the types from its layout.
enum class ElementType : u32 { F16, BF16, F32, F64, C64, C128, Any };

constexpr bool is_complex(ElementType type) {
  return type == ElementType::C64 || type == ElementType::C128;
}

constexpr u32 bytes_of(ElementType type) {
  if (type == ElementType::F16 || type == ElementType::BF16) {
    return 2;
  }
  return type == ElementType::F32 ? 4 : (type == ElementType::C128 ? 16 : 8);
}

enum class Engine : u32 {
  Fma,      // fused multiply-adds in D's precision, FP32 at least
  Fp64Mma,  // FP64 tensor cores; FP32 inputs are widened
  HalfMma,  // 16-bit mma.sync
  Wgmma,    // 16-bit warpgroup MMA, sm_90a only
  Finish,   // no products: adds partial sums of type `a` and writes the output
  // These two compute in type `d`. They have no loader warps, and a fragment is one element.
  Map,
  Stream,
  Chain,  // a thread per output, in type `d`
  // The sliced family, whose types are real; see slice_layout.hpp.
  Survey,
  Tally,
  Split,
  PanelMma,
  PanelWgmma,
  Rebuild,
};

constexpr bool is_tile_engine(Engine engine) { return engine < Engine::Finish; }

// What a real number is cut into.
enum class Slicing : u32 {
  None,
  Half,          // one FP16
  Tf32,          // one TF32, unscaled
  HalfPair,      // two FP16, and three of their four products
  BFloatTriple,  // three BF16, and all nine products
  Residues,      // an integer's remainders by moduli of at most 256
};

constexpr u32 kWarpSize = 32;
constexpr u32 kLoaderThreads = 128;
constexpr u32 kFragmentRows = 16;
constexpr u32 kFragmentColumns = 8;
constexpr u32 kFinishThreads = 256;
// That a thread of the finish kernel adds, if there are threads enough.
constexpr u32 kSplitsPerGroup = 8;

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

// The loads that a loader thread has in flight when it copies through registers.
constexpr u32 register_load_batch(const TileShape& shape, bool specialized) {
  return specialized && shape.loader_registers() > 56 ? 16 : 8;
}

struct Variant {
  Engine engine;
  ElementType a;
  ElementType b;
  ElementType d;
  TileShape shape;
  Slicing slicing = Slicing::None;

  constexpr bool operator==(const Variant&) const = default;
};

}  // namespace einloom::kernels
