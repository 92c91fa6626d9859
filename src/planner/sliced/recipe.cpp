#include "planner/sliced/recipe.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "planner/sliced/moduli.hpp"
#include "support/text.hpp"

namespace einloom::detail::sliced {
namespace {

using kernels::kLogUnit;
using kernels::u32;

// Data that needs more is hardly faster than on Hopper's FP64 units, and each costs workspace.
constexpr u32 kMostChosenModuli = 18;

int half_log(int64_t length) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(length - 1))) * kLogUnit / 2;
}

int share_of(int64_t terms, int64_t length) {
  return static_cast<int>(ceil_div(terms * kLogUnit, length));
}

kernels::Guard guard_of(int least_overlap, int most_loss, u32 least_planes = 1,
                        u32 most_planes = 1) {
  return {least_overlap, most_loss, least_planes, most_planes, 0, {}, 0, 0};
}

// For a method that must be as accurate as plain arithmetic.
kernels::Guard exacting(kernels::Guard guard, double least_growth) {
  guard.keeps_exact_sums = 1;
  guard.least_growth = kernels::StoredFloat::of(static_cast<float>(least_growth));
  return guard;
}

// A row's largest entry is at least its norm over the root of the length.
std::optional<Recipe> with_fixed_bits(int bits, int64_t length, bool is_complex) {
  const auto& all = modulus_set(is_complex).moduli;
  const auto* enough = std::find_if(all.begin(), all.end(), [&](const kernels::Modulus& modulus) {
    return modulus.level >= bits * kLogUnit + kLogUnit / 16 + half_log(length);
  });
  if (enough == all.end()) {
    return std::nullopt;
  }
  const auto planes = static_cast<u32>(enough - all.begin()) + 1;
  return Recipe{Slicing::Residues, guard_of(0, 0, planes, planes), static_cast<int>(planes),
                concat("fixed point of ", bits, " bits on int8 tensor cores, ", planes, " moduli")};
}

}  // namespace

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
  const bool complex = is_complex(problem.type(kD));
  // The partial sums of random terms grow by half of this, and seldom by less than a twelfth.
  const auto probed = static_cast<double>(std::min<int64_t>(
      total_extent(problem.k), int64_t{kernels::kSliceThreads} * kernels::kProbedTermsPerThread));
  // With this growth, plain sums err as much as the terms do in two FP16 slices.
  const double least_growth = std::min(probed / 12, 21.0);
  if (is_double(input)) {
    if (!math.includes(MathMode::Fp64EmulatedFixedPoint)) {
      return std::nullopt;
    }
    if (math.mantissa_bits != 0) {
      return with_fixed_bits(math.mantissa_bits, length, complex);
    }
    return Recipe{Slicing::Residues,
                  exacting(guard_of(share_of(1, length), 0, 1,
                                    complex ? kernels::kMaxModuli : kMostChosenModuli),
                           std::max(least_growth, probed / 40)),
                  length >= 2048 && !complex ? 14 : 15,
                  "fixed point on int8 tensor cores, with as many moduli as the data needs"};
  }
  // FP16 slices are off by up to 2^-39 of their row's largest entry. These errors add up as the
  // root of the length, and within this loss stay below a fifth of an FP32 rounding.
  const int half_loss = 13 * kLogUnit + half_log(length);
  if (math.mode == MathMode::TensorOp) {
    return Recipe{Slicing::Half, guard_of(0, 0), 1,
                  "inputs rounded to fp16, tensor cores, fp32 sums"};
  }
  if (math.mode == MathMode::Tf32TensorOp) {
    return Recipe{Slicing::Half, guard_of(share_of(1, length), half_loss + 6 * kLogUnit), 1,
                  "inputs rounded to tf32, tensor cores, fp32 sums"};
  }
  // A single product is less exact than an fma. Only over enough terms do slices do as well.
  if (math.includes(MathMode::Fp32EmulatedBf16x9)) {
    return length < 16 ? std::optional<Recipe>()
                       : Recipe{Slicing::BFloatTriple,
                                exacting(guard_of(share_of(12, length), 48 * kLogUnit), 0), 1,
                                "bf16x9 slices on tensor cores, fp32 sums"};
  }
  return length < 64 ? std::optional<Recipe>()
                     : Recipe{Slicing::HalfPair,
                              exacting(guard_of(share_of(48, length), half_loss), least_growth), 1,
                              "fp16x3 slices on tensor cores, fp32 sums", math.eager};
}

}  // namespace einloom::detail::sliced
