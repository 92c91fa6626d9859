#include "cuda/tensor_map.hpp"

#include "support/access.hpp"

namespace einloom::detail::cuda {

CUresult encode_unchecked(const TensorMapBuilder& map, const void* address, TensorMap& encoded) {
  static_assert(sizeof(TensorMap) == sizeof(CUtensorMap) &&
                alignof(TensorMap) >= alignof(CUtensorMap));
  const auto& described = Access::description(map);
  constexpr std::size_t kRank = TensorMapBuilder::kMaxDimensions;
  std::array<cuuint64_t, kRank> extents{};
  std::array<cuuint64_t, kRank> strides{};
  std::array<cuuint32_t, kRank> box{};
  std::array<cuuint32_t, kRank> steps{};
  for (std::size_t i = 0; i < described.rank; ++i) {
    extents[i] = described.dimensions[i].extent;
    strides[i] = described.dimensions[i].stride_bytes;
    box[i] = described.dimensions[i].box;
    steps[i] = described.dimensions[i].step;
  }
  return driver().encode_tensor_map(
      reinterpret_cast<CUtensorMap*>(&encoded), static_cast<CUtensorMapDataType>(described.type),
      described.rank, const_cast<void*>(address), extents.data(), strides.data() + 1, box.data(),
      steps.data(), static_cast<CUtensorMapInterleave>(described.interleave),
      static_cast<CUtensorMapSwizzle>(described.swizzle),
      static_cast<CUtensorMapL2promotion>(described.promotion),
      static_cast<CUtensorMapFloatOOBfill>(described.fill));
}

TensorMap encode_tensor_map(const TensorMapBuilder& map, const void* address, int gpu_arch) {
  map.check(address, gpu_arch);
  TensorMap encoded{};
  check(encode_unchecked(map, address, encoded), "encode a tensor map");
  return encoded;
}

}  // namespace einloom::detail::cuda
