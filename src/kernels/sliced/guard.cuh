// Decides from the rows' surveys whether slices are as accurate as plain arithmetic.
//
// Slices have an absolute error that follows a row's scale, and plain arithmetic one that follows
// the sum of |a||b|. So that sum needs a lower bound. Two rows share at least the positions that
// the zeros of both leave, and the mean of those products is at least their geometric mean. The
// *loss* is how many bits this bound lies below the product of the two scales.
//
// Where that bound fails, a *second look* can multiply the magnitudes themselves.
//
// On integers, plain arithmetic may have no error at all. Then slices must have none either.
#pragma once

#include "kernels/common/elements.cuh"
#include "kernels/ptx/ptx.cuh"
#include "kernels/sliced/layout.hpp"

namespace einloom::kernels {

template <class Real>
struct FloatFormat {
  static constexpr bool kDouble = sizeof(Real) == 8;
  static constexpr u32 kFractionBits = kDouble ? 20 : 23;  // in the upper word
  static constexpr int kDigits = kDouble ? 53 : 24;
  static constexpr int kBias = kDouble ? 1023 : 127;

  // Not 0 unless the value is.
  static EINLOOM_DEVICE u32 upper_word(Real value) {
    if constexpr (kDouble) {
      const auto bits = __builtin_bit_cast(u64, value);
      return (static_cast<u32>(bits >> 32) & 0x7FFFFFFF) | (static_cast<u32>(bits) != 0 ? 1 : 0);
    } else {
      return __builtin_bit_cast(u32, value) & 0x7FFFFFFF;
    }
  }

  // The value of its lowest bit that is set, or 0.
  static EINLOOM_DEVICE Real lowest_bit(Real value) {
    constexpr u32 kShiftToFraction = kDouble ? 12 : 9;
    const auto cleared = [](auto bits) {
      return bits << kShiftToFraction != 0 ? bits & (bits - 1) : 0;
    };
    if constexpr (kDouble) {
      return value - __builtin_bit_cast(double, cleared(__builtin_bit_cast(u64, value)));
    } else {
      return value - __builtin_bit_cast(float, cleared(__builtin_bit_cast(u32, value)));
    }
  }

  // log2 plus the bias, by a parabola that lies below it by less than kLogSlack.
  static constexpr int kLogSlack = kLogUnit / 40;
  static EINLOOM_DEVICE u32 biased_log(u32 word) {
    const u32 leading = word >> (kFractionBits - 8);
    const u32 fraction = leading % 256;
    return leading * 256 + fraction * (256 - fraction) * 71 / 256;
  }

  // No larger, and for floats by a straight line: their guard has bits to spare.
  static EINLOOM_DEVICE u32 quick_log(u32 word) { return kDouble ? biased_log(word) : word >> 7; }

  static EINLOOM_DEVICE int log(Real value) {
    return static_cast<int>(biased_log(upper_word(value))) - kBias * kLogUnit;
  }

  static EINLOOM_DEVICE Real power_of_two(int exponent) {
    if constexpr (kDouble) {
      return __builtin_bit_cast(double, static_cast<u64>(exponent + kBias) << 52);
    } else {
      return __builtin_bit_cast(float, static_cast<u32>(exponent + kBias) << 23);
    }
  }
};

EINLOOM_DEVICE int shift_of(int level, int row_log) { return (level - row_log) >> 16; }

EINLOOM_DEVICE i64 findings_address(const SliceLayout& layout, const Arguments& arguments,
                                    u32 entry) {
  return arguments.workspace + layout.findings + i64{sizeof(Findings)} * entry;
}

template <class Real, class Layout>
EINLOOM_DEVICE int level_of(const Layout& layout, u32 planes) {
  return FloatFormat<Real>::kDouble ? layout.moduli[planes - 1].level : kFloatLevel;
}

// The scales and their product must be normal numbers, and in FP64 the squares too. Inf and NaN
// have the highest exponent of all.
template <class Real>
EINLOOM_DEVICE bool is_in_range(const int (&a)[kExtremeCount], const int (&b)[kExtremeCount]) {
  constexpr bool kDouble = FloatFormat<Real>::kDouble;
  const auto within = [](const int(&input)[kExtremeCount]) {
    return input[kHighestExponent] <= (kDouble ? 1023 + 400 : 254) &&
           kExponentCeiling - input[kLowestExponent] >= (kDouble ? 1023 - 400 : 15);
  };
  return within(a) && within(b) &&
         (kDouble || (a[kHighestExponent] + b[kHighestExponent] <= 409 &&
                      2 * kExponentCeiling - a[kLowestExponent] - b[kLowestExponent] >= 156));
}

// The level at which rounding to integers errs no more than a chain of FP64 fma. Normal data loses
// 2 bits, and the bound is loose by one there; beyond that it may be tight.
EINLOOM_DEVICE i64 level_for(i64 loss) {
  return loss + i64{kLogUnit} * (loss <= kLogUnit * 217 / 100 ? 524 : 534) / 10;
}

// Whether a row of each input may be integers whose partial sums all fit in a significand. Their
// largest product is at least the geometric mean, and no more than two such sums.
template <class Real>
EINLOOM_DEVICE bool may_sum_exactly(const int (&a)[kExtremeCount], const int (&b)[kExtremeCount],
                                    i64 loss_below_largest) {
  constexpr int kDigits = FloatFormat<Real>::kDigits;
  const int a_width = kWidthCeiling - a[kLeastWidth];
  const int b_width = kWidthCeiling - b[kLeastWidth];
  return a_width <= kDigits + 1 && b_width <= kDigits + 1 &&
         i64{a_width + b_width - 2} * kLogUnit - loss_below_largest <= i64{kDigits + 1} * kLogUnit;
}

// Tensor cores add 64 products at most before FP32 units take over. With this many bits in two
// rows, that is exact, and one of the rows fits in its leading slice.
constexpr int kMostExactWidth = 17;

// Wide slices keep so many more bits of small entries.
constexpr int kGainOfWideSlices = 11 * kLogUnit;

// Under Doubt::Zeros, each sum needs so many terms whose scaled factors both reach this size.
constexpr float kLeastLargeTerms = 48;
constexpr float kLargeFactor = 64;
constexpr int kLossOfLargeTerm = 18 * kLogUnit;

EINLOOM_DEVICE bool cancels(const Findings& findings) {
  u32 found = 0;
  repeat<kProbes>([&](u32 i) { found |= 1U << static_cast<u32>(findings.probes[i]); });
  return found >> static_cast<u32>(Finding::Cancels) == 1;
}

// Whether rows that spread their zeros at random would pass that look.
EINLOOM_DEVICE bool may_share_terms(const SliceLayout& layout, const Findings& findings) {
  const auto share = [&](u32 which) {
    return 1 - static_cast<float>(findings.extremes[which][kZeroShare]) / kLogUnit;
  };
  return share(kA) * share(kB) * static_cast<float>(layout.length) >=
         2 * kLeastLargeTerms * static_cast<float>(layout.guard.chunks_per_look);
}

template <class Real>
EINLOOM_DEVICE Verdict decide(const SliceLayout& layout, const Findings& findings) {
  const auto& extremes = findings.extremes;
  const Guard& guard = layout.guard;
  const auto both = [&](Extreme figure) { return extremes[kA][figure] + extremes[kB][figure]; };
  const auto must_be_exact = [&](i64 loss_below_largest) {
    return guard.keeps_exact_sums != 0 &&
           may_sum_exactly<Real>(extremes[kA], extremes[kB], loss_below_largest);
  };
  const bool is_narrow = both(kMostWidth) <= kMostExactWidth;
  if (!is_in_range<Real>(extremes[kA], extremes[kB]) ||
      (*guard.least_growth != 0 && cancels(findings))) {
    return {};
  }
  if (guard.least_overlap == 0) {
    return {guard.least_planes, Doubt::None};
  }
  const int overlap = kLogUnit - both(kZeroShare);
  if (overlap < guard.least_overlap) {
    const bool is_worth_a_look = guard.chunks_per_look != 0 && may_share_terms(layout, findings) &&
                                 (is_narrow || !must_be_exact(kLossOfLargeTerm));
    return is_worth_a_look ? Verdict{kWideSlices, Doubt::Zeros} : Verdict{};
  }
  const float share = static_cast<float>(overlap) * (1.0F / kLogUnit);
  // The shared positions may hold the smallest entries of both rows.
  const auto of_zeros = static_cast<i64>(static_cast<float>(both(kSpread)) * (1 / share - 1));
  const i64 loss =
      both(kNormSpread) - 2 * kNormSpreadBias - FloatFormat<float>::log(share) + of_zeros;
  const bool is_exact = must_be_exact(both(kSpread) + of_zeros);
  if constexpr (FloatFormat<Real>::kDouble) {
    i64 least_level = level_for(loss);
    if (is_exact) {
      // A row's lowest bit must reach the units. Its norm exceeds its largest entry by the root of
      // the length at most.
      const int a_width = extremes[kA][kMostWidth];
      const int b_width = extremes[kB][kMostWidth];
      const i64 whole = i64{(a_width > b_width ? a_width : b_width) + 1} * kLogUnit +
                        FloatFormat<float>::log(static_cast<float>(layout.length)) / 2;
      least_level = whole > least_level ? whole : least_level;
    }
    for (u32 planes = guard.least_planes; planes <= guard.most_planes; ++planes) {
      if (layout.moduli[planes - 1].level >= least_level) {
        return {planes, Doubt::None};
      }
    }
    return {};
  } else {
    if ((is_exact && !is_narrow) || (loss > guard.most_loss && guard.chunks_per_look == 0)) {
      return {};
    }
    return {loss <= guard.most_loss ? kPlainSlices : kWideSlices,
            loss <= guard.most_loss + kGainOfWideSlices ? Doubt::None : Doubt::Range};
  }
}

}  // namespace einloom::kernels
