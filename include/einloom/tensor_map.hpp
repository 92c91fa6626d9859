// Tensor maps for the Tensor Memory Accelerator (TMA) of sm_90 and later, for use in your own
// kernels. docs/tensor_maps.md has the rules, and the layout in which a box arrives.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "einloom/context.hpp"
#include "einloom/enums.hpp"
#include "einloom/export.hpp"

namespace einloom {

/// The bytes of a CUtensorMap. Pass it to a kernel as a `const __grid_constant__` parameter.
struct alignas(128) TensorMap {
  std::array<std::uint64_t, 16> opaque;
};

struct TensorMapDimension {
  std::uint64_t extent;
  std::uint64_t stride_bytes;  // dimension 0 is contiguous, and has none
  std::uint32_t box;           // the stretch that one copy covers
  std::uint32_t step;          // the copy takes every step-th position of it
};

/// Describes a tiled tensor map, from the innermost dimension outward. It allocates nothing.
class EINLOOM_API TensorMapBuilder {
 public:
  static constexpr std::size_t kMaxDimensions = 5;

  /// Dimension 0. With an interleave it counts slices of 16 or 32 bytes, and else elements.
  TensorMapBuilder(TensorMapType type, std::uint64_t extent, std::uint32_t box,
                   std::uint32_t step = 1);

  /// Throws Error for a sixth dimension.
  TensorMapBuilder& add_dimension(std::uint64_t extent, std::uint64_t stride_bytes,
                                  std::uint32_t box, std::uint32_t step = 1);

  TensorMapBuilder& set_interleave(TensorMapInterleave interleave);
  TensorMapBuilder& set_swizzle(TensorMapSwizzle swizzle);
  TensorMapBuilder& set_l2_promotion(TensorMapL2Promotion promotion);
  TensorMapBuilder& set_fill(TensorMapFill fill);

  /// Throws Error, naming the rule, unless a GPU of that architecture takes this map of a tensor at
  /// `address`. Needs no GPU.
  void check(const void* address, int gpu_arch = 90) const;

  /// Checks the map for the context's GPU, and has the driver encode it.
  TensorMap encode(const Context& context, const void* address) const;

  /// The bytes that one copy transfers, which its mbarrier must expect.
  std::size_t box_bytes() const;

 private:
  friend struct detail::Access;

  struct Description {
    TensorMapType type;
    std::size_t rank;
    std::array<TensorMapDimension, kMaxDimensions> dimensions;
    TensorMapInterleave interleave = TensorMapInterleave::None;
    TensorMapSwizzle swizzle = TensorMapSwizzle::None;
    TensorMapL2Promotion promotion = TensorMapL2Promotion::None;
    TensorMapFill fill = TensorMapFill::Zero;
  };

  Description description_;
};

}  // namespace einloom
