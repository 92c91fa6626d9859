#include "planner/sliced/recipe.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/text.hpp"

namespace einloom::detail::sliced {
namespace {

using kernels::kLogUnit;
using kernels::u32;

// The largest numbers up to 256 that share no factor.
constexpr std::array<u32, kernels::kMaxModuli> kModuli = {256, 255, 253, 251, 247, 241, 239,
                                                          233, 229, 227, 223, 217, 211, 199,
                                                          197, 193, 191, 181, 179, 173};

// Data that needs more is hardly faster than on Hopper's FP64 units, and each costs workspace.
constexpr u32 kMostChosenModuli = 18;

u32 power_of_two(int exponent, u32 modulus) {
  u32 power = 1;
  for (int i = 0; i < exponent; ++i) {
    power = 2 * power % modulus;
  }
  return power;
}

kernels::Modulus make_modulus(u32 value, double range_bits) {
  kernels::Modulus modulus{};
  modulus.value = value;
  modulus.magic = static_cast<u32>(ceil_div(int64_t{1} << 32, value));
  constexpr std::array kFirstBits = {0, 32, 48};
  for (std::size_t word = 0; word < kFirstBits.size(); ++word) {
    for (int byte = 0; byte < 4; ++byte) {
      modulus.weights[word] |= power_of_two(kFirstBits[word] + 8 * byte, value) << (8 * byte);
    }
  }
  modulus.start = 2 * value - power_of_two(47, value) - power_of_two(78, value);
  // Two rows' norms bound their product, which must lie within half of the range. The margin is for
  // what rounding adds to a norm.
  modulus.level = static_cast<int>(((range_bits - 1) / 2 - 0.01) * kLogUnit);
  return modulus;
}

int half_log(int64_t length) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(length - 1))) * kLogUnit / 2;
}

int share_of(int64_t terms, int64_t length) {
  return static_cast<int>(ceil_div(terms * kLogUnit, length));
}

// A row's largest entry is at least its norm over the root of the length.
std::optional<Recipe> with_fixed_bits(int bits, int64_t length) {
  const auto& all = moduli();
  const auto* enough = std::find_if(all.begin(), all.end(), [&](const kernels::Modulus& modulus) {
    return modulus.level >= bits * kLogUnit + kLogUnit / 16 + half_log(length);
  });
  if (enough == all.end()) {
    return std::nullopt;
  }
  const auto planes = static_cast<u32>(enough - all.begin()) + 1;
  return Recipe{Slicing::Residues,
                {0, 0, planes, planes, 0, 0},
                static_cast<int>(planes),
                concat("fixed point of ", bits, " bits on int8 tensor cores, ", planes, " moduli")};
}

}  // namespace

const std::array<kernels::Modulus, kernels::kMaxModuli>& moduli() {
  static const auto all = [] {
    std::array<kernels::Modulus, kernels::kMaxModuli> made{};
    double range_bits = 0;
    for (std::size_t i = 0; i < made.size(); ++i) {
      range_bits += std::log2(kModuli[i]);
      made[i] = make_modulus(kModuli[i], range_bits);
    }
    return made;
  }();
  return all;
}

int64_t real_length(const Problem& problem) {
  return total_extent(problem.k) * (is_complex(problem.type(kD)) ? 2 : 1);
}

std::optional<Recipe> recipe_for(const Problem& problem, const MathRequest& math) {
  const DataType input = problem.type(kA);
  if (problem.formula.is_chained || is_16_bit(input) ||
      is_double(input) != is_double(problem.type(kD)) ||
      total_extent(problem.k) >= int64_t{1} << 29) {
    return std::nullopt;
  }
  const int64_t length = real_length(problem);
  if (is_double(input)) {
    if (!math.includes(MathMode::Fp64EmulatedFixedPoint)) {
      return std::nullopt;
    }
    if (math.mantissa_bits != 0) {
      return with_fixed_bits(math.mantissa_bits, length);
    }
    return Recipe{Slicing::Residues,
                  {share_of(1, length), 0, 1, kMostChosenModuli, 1, 0},
                  length >= 2048 ? 14 : 15,
                  "fixed point on int8 tensor cores, with as many moduli as the data needs"};
  }
  // FP16 slices are off by up to 2^-39 of their row's largest entry. These errors add up as the
  // root of the length, and within this loss stay below a fifth of an FP32 rounding.
  const int half_loss = 13 * kLogUnit + half_log(length);
  if (math.mode == MathMode::TensorOp) {
    return Recipe{
        Slicing::Half, {0, 0, 1, 1, 0, 0}, 1, "inputs rounded to fp16, tensor cores, fp32 sums"};
  }
  if (math.mode == MathMode::Tf32TensorOp) {
    return Recipe{Slicing::Half,
                  {share_of(1, length), half_loss + 6 * kLogUnit, 1, 1, 0, 0},
                  1,
                  "inputs rounded to tf32, tensor cores, fp32 sums"};
  }
  // A single product is less exact than an fma. Only over enough terms do slices do as well.
  if (math.includes(MathMode::Fp32EmulatedBf16x9)) {
    return length < 16 ? std::optional<Recipe>()
                       : Recipe{Slicing::BFloatTriple,
                                {share_of(12, length), 48 * kLogUnit, 1, 1, 1, 0},
                                1,
                                "bf16x9 slices on tensor cores, fp32 sums"};
  }
  return length < 64 ? std::optional<Recipe>()
                     : Recipe{Slicing::HalfPair,
                              {share_of(48, length), half_loss, 1, 1, 1, 0},
                              1,
                              "fp16x3 slices on tensor cores, fp32 sums"};
}

}  // namespace einloom::detail::sliced
