#include "planner/sliced/moduli.hpp"

#include <cmath>
#include <span>

#include "support/integers.hpp"

namespace einloom::detail::sliced {
namespace {

using kernels::u32;
using Values = std::array<u32, kernels::kMaxModuli>;

// The largest numbers up to 256 that share no factor, and such numbers by which -1 has a root.
constexpr Values kRealModuli = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227,
                                223, 217, 211, 199, 197, 193, 191, 181, 179, 173};
constexpr Values kComplexModuli = {241, 233, 229, 221, 205, 197, 193, 181, 173, 157,
                                   149, 137, 113, 109, 101, 97,  89,  73,  61,  53};

u32 times_power_of_two(u32 factor, int exponent, u32 modulus) {
  for (int i = 0; i < exponent; ++i) {
    factor = 2 * factor % modulus;
  }
  return factor;
}

// 0 if there is none.
template <class Property>
u32 least_residue(u32 modulus, Property has_it) {
  for (u32 residue = 1; residue < modulus; ++residue) {
    if (has_it(residue)) {
      return residue;
    }
  }
  return 0;
}

u32 root_of_minus_one(u32 modulus) {
  return least_residue(modulus, [&](u32 root) { return (root * root + 1) % modulus == 0; });
}

kernels::ByteWeights byte_weights(u32 factor, u32 modulus) {
  kernels::ByteWeights weights{{},
                               {modulus - times_power_of_two(factor, 63, modulus),
                                modulus - times_power_of_two(factor, 78, modulus)}};
  for (int byte = 0; byte < 12; ++byte) {
    weights.words[byte / 4] |= times_power_of_two(factor, 8 * byte, modulus) << (byte % 4 * 8);
  }
  return weights;
}

kernels::Modulus make_modulus(u32 value, double range_bits) {
  const auto divisor = static_cast<float>(value);
  const float inverse = 1 / divisor;
  // Two rows' norms bound their product, which must lie within half of the range. The margin is for
  // what rounding adds to a norm.
  return {.value = value,
          .magic = static_cast<u32>(ceil_div(int64_t{1} << 32, value)),
          .inverse = kernels::StoredFloat::of(
              double{inverse} * value < 1 ? std::nextafter(inverse, 1.0F) : inverse),
          .divisor = kernels::StoredFloat::of(divisor),
          .level = static_cast<int>(((range_bits - 1) / 2 - 0.01) * kernels::kLogUnit),
          .unused = 0,
          .of_one = byte_weights(1, value),
          .of_root = byte_weights(root_of_minus_one(value), value)};
}

kernels::Limbs product_of(std::span<const u32> factors, int exponent) {
  std::array<kernels::u64, kernels::kLimbs> limbs = {1};
  for (const u32 factor : factors) {
    kernels::u64 carry = 0;
    for (kernels::u64& limb : limbs) {
      carry += limb * factor;
      limb = carry % (kernels::u64{1} << kernels::kLimbBits);
      carry >>= kernels::kLimbBits;
    }
  }
  kernels::Limbs placed{};
  for (int i = 0; i < std::ssize(limbs); ++i) {
    placed.values[i] = kernels::StoredDouble::of(
        std::ldexp(static_cast<double>(limbs[i]), exponent + kernels::kLimbBits * i));
  }
  return placed;
}

// The integer that is the inverse of `factor` by its own modulus, and 0 by all others.
kernels::Limbs weight_of(std::span<const u32> moduli, std::size_t own, u32 factor) {
  constexpr int kExponentOfResidue = -1074;
  for (std::size_t i = 0; i < moduli.size(); ++i) {
    factor = factor * (i == own ? 1 : moduli[i]) % moduli[own];
  }
  std::vector<u32> factors(moduli.begin(), moduli.end());
  factors[own] =
      least_residue(moduli[own], [&](u32 inverse) { return inverse * factor % moduli[own] == 1; });
  return product_of(factors, kernels::kSumExponent - kExponentOfResidue);
}

ModulusSet make_set(bool is_complex) {
  const Values& values = is_complex ? kComplexModuli : kRealModuli;
  ModulusSet set;
  double range_bits = 0;
  for (std::size_t count = 1; count <= values.size(); ++count) {
    const auto used = std::span(values).first(count);
    range_bits += std::log2(used.back());
    set.moduli[count - 1] = make_modulus(used.back(), range_bits);
    set.weights.push_back(product_of(used, kernels::kSumExponent));
    for (std::size_t own = 0; own < count; ++own) {
      set.weights.push_back(weight_of(used, own, is_complex ? 2 : 1));
      if (is_complex) {
        set.weights.push_back(weight_of(used, own, 2 * root_of_minus_one(used[own])));
      }
    }
  }
  return set;
}

}  // namespace

const ModulusSet& modulus_set(bool is_complex) {
  if (is_complex) {
    static const ModulusSet of_complex = make_set(true);
    return of_complex;
  }
  static const ModulusSet of_reals = make_set(false);
  return of_reals;
}

}  // namespace einloom::detail::sliced
