// Inputs that other libraries have got wrong, on every back end.
#include <limits>
#include <numeric>

#include "support/runner.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

using Values = std::vector<Exact>;

class KnownFaults : public EveryRunner {
 protected:
  // All families of contraction kernels must get these right.
  static Values result_of(TestCase tested) {
    tested.strategy = kTileInPlace;
    Values tiled = EveryRunner::result_of(tested);
    for (const std::uint64_t other : {kStreamed, kSmall}) {
      tested.strategy = other;
      EXPECT_EQ(EveryRunner::result_of(tested), tiled);
    }
    return tiled;
  }
};

constexpr Exact kI{0, 1};
const std::vector<DataType> kAllTypes = {DataType::F16, DataType::BF16, DataType::F32,
                                         DataType::F64, DataType::C64,  DataType::C128};

Operand strided(std::string_view letters, const Integers& extents, const Integers& strides,
                DataType type = DataType::F64) {
  return {{type, extents, strides}, labels_of(letters)};
}

Values iota(int count) {
  Values values;
  for (int i = 0; i < count; ++i) {
    values.emplace_back(i);
  }
  return values;
}

TestCase filled(TestCase tested, const Values& a, const Values& b) {
  tested.a.assign(a);
  tested.b.assign(b);
  return tested;
}

TEST_P(KnownFaults, ZeroStrideOnAUnitMode) {
  const TestCase tested({strided("mn", {1, 3}, {0, 1}), dense("ln", {2, 3}), dense("ml", {1, 2})});
  EXPECT_EQ(result_of(filled(tested, {1, 2, 3}, iota(6))), (Values{8, 26}));
}

TEST_P(KnownFaults, EmptyOutputWritesNothing) {
  const TestCase tested(dense("ijk", {2, 2, 0}), dense("ijk", {2, 2, 0}), dense("ijk", {2, 2, 0}));
  EXPECT_EQ(GetParam().run(tested, 0).d.storage, tested.d.storage);
}

TEST_P(KnownFaults, EmptySumLeavesBetaTimesC) {
  TestCase tested(dense("ik", {2, 0}), dense("kj", {0, 2}), dense("ij", {2, 2}));
  EXPECT_EQ(result_of(tested), Values(4, 0));
  tested.beta = 10;
  tested.c.assign({1});
  EXPECT_EQ(result_of(tested), Values(4, 10));
}

TEST_P(KnownFaults, NegativeStrides) {
  const TestCase tested(strided("a", {1}, {-1}), strided("bca", {3, 2, 1}, {1, 3, 6}),
                        strided("bc", {3, 2}, {-1, -3}));
  EXPECT_EQ(result_of(filled(tested, {2}, iota(6))), (Values{0, 2, 4, 6, 8, 10}));
}

TEST_P(KnownFaults, SameShapesWithOtherLabels) {
  TestCase tested = filled({dense("ijkl", {2, 2, 2, 2}), dense("ik", {2, 2}), dense("jl", {2, 2})},
                           iota(16), {1});
  EXPECT_EQ(result_of(tested), (Values{20, 24, 36, 40}));
  std::swap(tested.b.operand.labels, tested.d.operand.labels);
  tested.c.operand.labels = tested.d.operand.labels;
  EXPECT_EQ(result_of(tested), (Values{10, 18, 42, 50}));
}

TEST_P(KnownFaults, RealTimesComplex) {
  const TestCase tested(dense("ij", {1, 2}, DataType::F32), dense("jk", {2, 1}, DataType::C64),
                        dense("ik", {1, 1}, DataType::C64));
  EXPECT_EQ(result_of(filled(tested, {1, 2}, {kI, 1})), (Values{{2, 1}}));
}

TEST_P(KnownFaults, ModeSummedInOneInput) {
  const Operand b = dense("jk", {2, 2});
  const Operand d = dense("k", {2});
  EXPECT_EQ(result_of(filled({dense("ij", {2, 2}), b, d}, iota(4), iota(4))), (Values{8, 14}));
  EXPECT_EQ(result_of(filled({dense("iij", {2, 2, 2}), b, d}, iota(8), iota(4))), (Values{16, 30}));
}

TEST_P(KnownFaults, NoSummedModesIsACopy) {
  EXPECT_EQ(result_of(filled({dense("i", {5}), dense("", {}), dense("i", {5})}, iota(5), {1})),
            iota(5));
}

TEST_P(KnownFaults, ConjugateInPlace) {
  const Operand vector = dense("i", {2}, DataType::C64);
  TestCase tested = filled({vector, dense("", {}, DataType::C64), vector}, {kI, {0, 2}}, {1});
  tested.d.assign({{0, 3}, {0, 4}});
  tested.c = tested.d;
  tested.c.operand.op = Operator::Conjugate;
  tested.beta = 1;
  tested.in_place = true;
  EXPECT_EQ(result_of(tested), Values(2, {0, -2}));
}

TEST_P(KnownFaults, BroadcastAlongABatchMode) {
  const TestCase tested(dense("ti", {3, 2}), strided("ti", {3, 2}, {0, 1}), dense("t", {3}));
  EXPECT_EQ(result_of(filled(tested, {1}, {1})), Values(3, 2));
}

TEST_P(KnownFaults, WiderOutputWithGaps) {
  const TestCase tested =
      filled({dense("ij", {2, 2}, DataType::F32), dense("jk", {2, 2}, DataType::F32),
              strided("ik", {2, 2}, {4, 2})},
             {1}, {1});
  const Outcome outcome = GetParam().run(tested, 0);
  EXPECT_EQ(outcome.d.values(), Values(4, 2));
  EXPECT_TRUE(matches_reference(tested, outcome.d));
}

TEST_P(KnownFaults, Fp32IsNotRoundedToTf32) {
  const Operand vector = dense("i", {2}, DataType::F32);
  const Values step =
      result_of(filled({vector, dense("ij", {2, 2}, DataType::F32), dense("j", {2}, DataType::F32)},
                       {0, 3.14L}, {1, 0, 0, 1}));
  const Values result =
      result_of(filled({vector, vector, dense("", {}, DataType::F32)}, step, {0, 3.14L}));
  EXPECT_FLOAT_EQ(static_cast<float>(result[0].real()), 9.8596F);
}

TEST_P(KnownFaults, InfinityStaysInfinity) {
  for (const DataType type : {DataType::F16, DataType::BF16, DataType::F32, DataType::F64}) {
    const TestCase tested(dense("ij", {2, 2}, type), dense("jk", {2, 2}, type),
                          dense("ik", {2, 2}, type));
    EXPECT_EQ(result_of(filled(tested, {kInfinity}, {kInfinity})), Values(4, kInfinity)) << type;
  }
}

TEST_P(KnownFaults, NanReachesOnlyItsOwnRow) {
  for (const DataType type : kAllTypes) {
    TestCase tested = dense_case("ij,jk->ik", {{'i', 9}, {'j', 5}, {'k', 7}}, type);
    tested.a.set(3 * 5 + 4, std::numeric_limits<long double>::quiet_NaN());
    for (const std::uint64_t strategy : {kTileInPlace, kStreamed}) {
      tested.strategy = strategy;
      const Values result = EveryRunner::result_of(tested);
      for (std::size_t i = 0; i < result.size(); ++i) {
        EXPECT_EQ(std::isnan(result[i].real()), i / 7 == 3) << type << " element " << i;
      }
    }
  }
}

TEST_P(KnownFaults, RowWiseDots) {
  const TestCase tested = dense_case("Nc,Nc->N", {{'N', 300}, {'c', 2}}, DataType::F32);
  EXPECT_TRUE(matches_reference(tested, GetParam().run(tested, 0).d));
}

TEST_P(KnownFaults, SixtyFourModes) {
  Labels labels(kMaxRank);
  std::iota(labels.begin(), labels.end(), 0);
  Integers extents(kMaxRank, 1);
  for (std::size_t i = 3; i < kMaxRank; i += 6) {
    extents[i] = 2;
  }
  const Operand reversed{{DataType::F64, {extents.rbegin(), extents.rend()}},
                         {labels.rbegin(), labels.rend()}};
  TestCase tested({{DataType::F64, extents}, labels}, {{DataType::F64, {2, 3}}, {9, 100}},
                  reversed);
  Random random(1);
  tested.a.randomize(random);
  tested.b.randomize(random);
  EXPECT_TRUE(matches_reference(tested, GetParam().run(tested, 0).d));
}

INSTANTIATE_TEST_SUITE_P(All, KnownFaults, testing::ValuesIn(runners()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace einloom::test
