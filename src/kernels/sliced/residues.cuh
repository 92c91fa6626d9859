// The remainders of scaled doubles.
#pragma once

#include "kernels/common/fragments.cuh"
#include "kernels/ptx/small_integers.cuh"
#include "kernels/sliced/guard.cuh"

namespace einloom::kernels {

// Up to this level, two words hold a value.
constexpr int kMostLevelOfTwoWords = 62 * kLogUnit + kLogUnit / 2;

// So many times a modulus exceeds any folded number, whose weights are below that modulus.
constexpr u32 kAboveAnyFolded = 12 * 256;

// A value rounded to an integer, plus 2^63 in two words, or plus 2^78 in three.
template <u32 Words>
struct BiasedInteger {
  u32 words[Words];

  // The value is below 2^77.
  static EINLOOM_DEVICE BiasedInteger of(double value) {
    constexpr double kRounder = 0x1.8p52;
    const double upper = ptx::fma(value, 0x1p-32, kRounder);
    const double rest = ptx::fma(upper - kRounder, -0x1p32, value);
    const auto low = __builtin_bit_cast(u64, rest + kRounder) - __builtin_bit_cast(u64, kRounder);
    const u64 high = __builtin_bit_cast(u64, upper) + static_cast<u64>(static_cast<i64>(low) >> 32);
    if constexpr (Words == 2) {
      return {{static_cast<u32>(low), static_cast<u32>(high) ^ 1U << 31}};
    } else {
      const auto top = static_cast<u32>(high >> 32) + (1U << 14);
      return {{static_cast<u32>(low), static_cast<u32>(high), top & 0xFFFF}};
    }
  }

  // A number below 2^20 with the same remainder as the value times the weights' factor.
  EINLOOM_DEVICE u32 folded(const ByteWeights& weights) const {
    u32 sum = weights.starts[Words - 2];
    repeat<Words>([&](u32 i) { sum = ptx::dot_bytes(words[i], weights.words[i], sum); });
    return sum;
  }
};

// The numbers are below 2^21.
template <u32 Count>
EINLOOM_DEVICE Vector<u32, Count / 4> packed_residues(const u32 (&numbers)[Count],
                                                      const Modulus& modulus) {
  Vector<u32, Count / 4> packed;
  const auto of = [&](u32 i) {
    return ptx::small_remainder(numbers[i], *modulus.inverse, *modulus.divisor);
  };
  repeat<Count / 4>([&](u32 i) {
    packed.values[i] = ptx::pack_bytes(of(4 * i), of(4 * i + 1), of(4 * i + 2), of(4 * i + 3));
  });
  return packed;
}

}  // namespace einloom::kernels
