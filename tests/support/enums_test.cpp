#include <cmath>
#include <unordered_set>

#include "einloom/vendor_enums.hpp"
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

template <class Enum>
void expect_round_trips() {
  std::unordered_set<Enum> seen;
  for (const EnumEntry& entry : EnumTable<Enum>::kEntries) {
    const Enum value = from_integer<Enum>(entry.value);
    EXPECT_EQ(to_string(value), entry.name);
    EXPECT_EQ(from_name<Enum>(entry.name), value);
    EXPECT_TRUE(seen.insert(value).second);
  }
  const std::string_view good = EnumTable<Enum>::kEntries[0].name;
  EXPECT_TRUE(throws(Status::InvalidValue, good, [] { from_integer<Enum>(77); }));
  EXPECT_TRUE(throws(Status::InvalidValue, good, [] { from_name<Enum>(""); }));
}

template <class... Enums>
void expect_all_round_trip() {
  (expect_round_trips<Enums>(), ...);
}

TEST(Enums, RoundTripAndListTheGoodValues) {
  expect_all_round_trip<PathSearch, FactorMethod, Factor, Absorb, DataType, Status, Backend,
                        Operator, TensorMapType, TensorMapSwizzle, TensorMapL2Promotion,
                        TensorMapFill, PlanPreferenceAttribute, AutotuneMode, CacheMode, Algorithm,
                        JitMode, PlanAttribute, WorkspacePreference, TensorMapInterleave, MathMode,
                        EmulationStrategy, DeterministicMode>();
}

TEST(Enums, OnlyMathModeFlagsCombine) {
  for (int value = 0; value < 32; ++value) {
    if (value % 16 <= 4 || value % 16 == 8 || value % 16 == 12) {
      EXPECT_EQ(from_name<MathMode>(to_string(from_integer<MathMode>(value))),
                static_cast<MathMode>(value));
    } else {
      EXPECT_TRUE(
          throws(Status::InvalidValue, "is no MathMode", [&] { from_integer<MathMode>(value); }));
    }
  }
  EXPECT_EQ(to_string(MathMode::Fp32EmulatedBf16x9 | MathMode::Fp64EmulatedFixedPoint),
            "fp32_emulated_bf16x9+fp64_emulated_fixed_point");
  EXPECT_TRUE(throws(Status::InvalidValue, "is no MathMode",
                     [] { from_name<MathMode>("tensor_op+pedantic"); }));
}

#if __has_include(<cublas_v2.h>) && __has_include(<cusolverDn.h>)
TEST(Enums, HaveTheVendorsNumbers) {
  EXPECT_EQ(to_vendor(DataType::BF16), CUDA_R_16BF);
  EXPECT_EQ(from_vendor(CUDA_R_16F), DataType::F16);
  EXPECT_EQ(from_vendor(CUDA_C_64F), DataType::C128);
  EXPECT_EQ(from_vendor(CUDA_R_8I), DataType::I8);
  EXPECT_EQ(from_vendor(CUDA_R_64U), DataType::U64);
  EXPECT_EQ(from_vendor(CU_TENSOR_MAP_INTERLEAVE_32B), TensorMapInterleave::Bytes32);
  EXPECT_EQ(from_vendor(CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ), TensorMapType::Tf32Ftz);
  EXPECT_EQ(from_vendor(CU_TENSOR_MAP_SWIZZLE_128B), TensorMapSwizzle::Bytes128);
  EXPECT_EQ(from_vendor(CUBLAS_TF32_TENSOR_OP_MATH), MathMode::Tf32TensorOp);
  EXPECT_EQ(from_vendor(CUSOLVER_ALLOW_NON_DETERMINISTIC_RESULTS),
            DeterministicMode::AllowNonDeterministic);
  EXPECT_TRUE(throws(Status::InvalidValue, "is no DataType", [] { from_vendor(CUDA_R_4I); }));
}
#endif

// Every value survives a round trip, and the midpoint to its successor goes to the even one.
template <class T>
void expect_nearest_even(unsigned infinity_bits) {
  const auto value_of = [](unsigned bits) {
    return static_cast<float>(std::bit_cast<T>(static_cast<std::uint16_t>(bits)));
  };
  for (unsigned bits = 0; bits + 1 < infinity_bits; ++bits) {
    const float middle = value_of(bits) + (value_of(bits + 1) - value_of(bits)) / 2;
    ASSERT_EQ(T(-value_of(bits)).bits, bits | 0x8000U);
    ASSERT_EQ(T(middle).bits, bits + bits % 2);
    ASSERT_EQ(T(std::nextafter(middle, 0.0F)).bits, bits);
    ASSERT_EQ(T(std::nextafter(middle, INFINITY)).bits, bits + 1);
  }
  EXPECT_EQ(static_cast<float>(T(1.5F)), 1.5F);
  EXPECT_EQ(T(std::numeric_limits<float>::max()).bits, infinity_bits);
  EXPECT_EQ(value_of(infinity_bits), INFINITY);
  EXPECT_TRUE(std::isnan(static_cast<float>(T(NAN))));
}

TEST(Float16, RoundsToNearestEven) { expect_nearest_even<Float16>(0x7C00); }
TEST(BFloat16, RoundsToNearestEven) { expect_nearest_even<BFloat16>(0x7F80); }

TEST(Enums, MathModesThatDoNotCombineAreRefused) {
  using M = MathMode;
  constexpr M kFlag = M::DisallowReducedPrecisionReduction;
  static_assert(static_cast<int>(M::Fp32EmulatedBf16x9 | kFlag | M::Fp64EmulatedFixedPoint) == 28);
  constexpr M kPedantic = M::Default | M::Pedantic;
  static_assert((kPedantic | M::Pedantic) == M::Pedantic);
  for (const auto& [left, right] : {std::pair(M::Pedantic, M::TensorOp),
                                    {M::TensorOp | kFlag, M::Pedantic},
                                    {M::Tf32TensorOp, M::Pedantic},
                                    {M::Fp32EmulatedBf16x9, M::TensorOp}}) {
    EXPECT_TRUE(throws(kInvalid, "do not combine", [l = left, r = right] { l | r; }));
  }
}

}  // namespace
}  // namespace einloom::test
