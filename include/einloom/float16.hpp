// The two 16-bit element types on the host. Narrowing rounds to nearest, ties to even.
#pragma once

#include <bit>
#include <cstdint>

namespace einloom {

struct Float16 {
  std::uint16_t bits = 0;

  Float16() = default;

  explicit Float16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7FFFFFFFU;
    std::uint32_t narrow = 0;
    if (magnitude > 0x7F800000U) {
      narrow = 0x7E00U;
    } else if (magnitude >= 0x477FF000U) {  // 65520, the first value that rounds to Inf
      narrow = 0x7C00U;
    } else if (magnitude < 0x38800000U) {
      // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the addition rounds.
      narrow = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    } else {
      narrow = (magnitude - 0x38000000U + 0xFFFU + (magnitude >> 13 & 1U)) >> 13;
    }
    bits = static_cast<std::uint16_t>((wide >> 16 & 0x8000U) | narrow);
  }

  explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const std::uint32_t rebias = magnitude >= 0x7C00U ? 0x70000000U : 0x38000000U;
    const float value = magnitude < 0x400U ? static_cast<float>(magnitude) * 0x1p-24F
                                           : std::bit_cast<float>((magnitude << 13) + rebias);
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) | (bits & 0x8000U) << 16);
  }
};

struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;

  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (wide & 0x7FFFFFFFU) > 0x7F800000U;
    bits =
        static_cast<std::uint16_t>(is_nan ? 0x7FC0U : (wide + 0x7FFFU + (wide >> 16 & 1U)) >> 16);
  }

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

}  // namespace einloom
