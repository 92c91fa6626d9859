// Permutations, reductions and elementwise operations at their edges, on every back end.
#include <cstring>
#include <limits>

#include "support/runner.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

using Values = std::vector<Exact>;

class OperationFaults : public EveryRunner {
 protected:
  // The planner's own choice is mostly a small kernel, so the box family is asked as well.
  static Values result_of(TestCase tested) {
    Values planned = EveryRunner::result_of(tested);
    tested.strategy = kStreamed;
    EXPECT_EQ(testing::PrintToString(EveryRunner::result_of(tested)),
              testing::PrintToString(planned));
    return planned;
  }
};

constexpr long double kNan = std::numeric_limits<long double>::quiet_NaN();

TestCase reduction(const Operand& a, const Operand& d, Operator op, const Values& values) {
  TestCase tested = unary_case(Form::Reduction, a, d);
  tested.with_b = op;
  tested.a.assign(values);
  return tested;
}

TestCase permutation(const Operand& a, const Operand& d, const Values& values) {
  TestCase tested = unary_case(Form::Permutation, a, d);
  tested.a.assign(values);
  return tested;
}

TEST_P(OperationFaults, MaxOfNegativeValues) {
  Operand a = dense("xy", {2, 2});
  a.op = Operator::Negate;
  EXPECT_EQ(result_of(reduction(a, dense("x", {2}), Operator::Max, {1, 2, 3, 4})),
            (Values{-1, -3}));
}

TEST_P(OperationFaults, ReductionOverNoModesIsACopy) {
  for (const Operator op : {Operator::Add, Operator::Multiply, Operator::Max, Operator::Min}) {
    EXPECT_EQ(result_of(reduction(dense("i", {3}), dense("i", {3}), op, {-1, 0, 2})),
              (Values{-1, 0, 2}));
  }
}

TEST_P(OperationFaults, ReductionOverNothingGivesTheIdentity) {
  for (const auto& [op, identity] : {std::pair(Operator::Add, 0.0L),
                                     {Operator::Multiply, 1},
                                     {Operator::Max, -kInfinity},
                                     {Operator::Min, kInfinity}}) {
    TestCase tested = reduction(dense("ik", {2, 0}), dense("i", {2}), op, {});
    tested.alpha = 3;
    EXPECT_EQ(result_of(tested), Values(2, 3 * identity)) << op;
    tested.alpha = 0;
    EXPECT_EQ(result_of(tested), Values(2, 0)) << op;
  }
}

TEST_P(OperationFaults, NanReachesMaxAndMinFromAnyPosition) {
  for (const Operator op : {Operator::Max, Operator::Min}) {
    for (const std::int64_t position : {0, 777, 4999}) {
      TestCase tested =
          reduction(dense("ik", {2, 5000}, DataType::F32), dense("i", {2}, DataType::F32), op, {7});
      tested.a.set(position, kNan);
      const Values result = result_of(tested);
      EXPECT_TRUE(std::isnan(result[0].real())) << op << ' ' << position;
      EXPECT_EQ(result[1], Exact(7));
    }
  }
}

TEST_P(OperationFaults, SixteenBitVectorsOfResultsFitAnyPointer) {
  bool stored_vectors = false;
  for (std::uint64_t choice = 2; choice < 26; choice += 2) {
    Random random(choice);
    const DataType type = choice % 4 == 0 ? DataType::F16 : DataType::BF16;
    const Operand d = dense("cba", {150, 3, 88}, type);
    TestCase tested = unary_case(Form::Permutation, dense("abc", {88, 3, 150}, type), d);
    tested.a.randomize(random);
    tested.alpha = choice % 8 < 4 ? 1 : 0.3;
    tested.d = TestTensor(d, choice % 3 == 0 ? 1 : 0, 64);
    tested.strategy = kStreamed;  // the small family would take it
    const Outcome outcome = GetParam().run(tested, choice);
    EXPECT_TRUE(matches_reference(tested, outcome.d)) << outcome.kernel;
    stored_vectors = stored_vectors || outcome.kernel.find("store=") != std::string::npos;
  }
  EXPECT_EQ(stored_vectors, GetParam().needs_gpu || GetParam().name.starts_with("emulated"));
}

TEST_P(OperationFaults, SixteenBitSumsDoNotStall) {
  const TestCase tested = reduction(dense("k", {40'000}, DataType::F16),
                                    dense("", {}, DataType::F16), Operator::Add, {1});
  EXPECT_EQ(result_of(tested), Values{40'000});
}

TEST_P(OperationFaults, EmptyOutputWritesNothing) {
  for (const Form form : {Form::Permutation, Form::Reduction, Form::Binary, Form::Ternary}) {
    const TestCase tested = unary_case(form, dense("ijk", {2, 2, 0}), dense("kij", {0, 2, 2}));
    EXPECT_EQ(GetParam().run(tested, 0).d.storage, tested.d.storage);
  }
}

TEST_P(OperationFaults, ConjugateInPlace) {
  const Operand vector = dense("i", {2}, DataType::C64);
  TestCase tested = unary_case(Form::Binary, vector, vector);
  tested.a.assign({{0, 1}, {0, 2}});
  tested.d.assign({{0, 3}, {0, 4}});
  tested.c = tested.d;
  tested.c.operand.op = Operator::Conjugate;
  tested.beta = 1;
  tested.in_place = true;
  EXPECT_EQ(result_of(tested), Values(2, {0, -2}));
}

// Random bytes include signalling NaNs, subnormals and zeros of both signs.
TEST_P(OperationFaults, PermutationKeepsEveryBit) {
  for (const DataType type : {DataType::F16, DataType::BF16, DataType::F32, DataType::C128}) {
    TestCase tested =
        unary_case(Form::Permutation, dense("ab", {72, 64}, type), dense("ba", {64, 72}, type));
    Random random(1);
    std::generate(tested.a.storage.begin(), tested.a.storage.end(),
                  [&] { return random() % 4 == 0 ? 0xFF : random(); });
    const TestTensor d = GetParam().run(tested, 0).d;
    const std::size_t bytes = size_of(type);
    for (std::size_t i = 0; i < std::size_t{72} * 64; ++i) {
      ASSERT_EQ(std::memcmp(&tested.a.storage[i * bytes],
                            &d.storage[d.origin + (i % 64 * 72 + i / 64) * bytes], bytes),
                0)
          << type;
    }
  }
}

// Each value lies just above a tie, onto which a first rounding to FP32 would move it.
TEST_P(OperationFaults, NarrowingRoundsOnce) {
  for (const auto& [type, ulp] : {std::pair(DataType::F16, 0x1p-10L), {DataType::BF16, 0x1p-7L}}) {
    const long double above_tie = 1 + ulp / 2 + 0x1p-40L;
    EXPECT_EQ(result_of(permutation(dense("i", {4}), dense("i", {4}, type),
                                    {above_tie, -above_tie, 1e300L, 1e-300L})),
              (Values{1 + ulp, -1 - ulp, kInfinity, 0}));
  }
}

TEST_P(OperationFaults, EveryUnaryOperatorOverAWideRange) {
  const Values values = {-700,  -80, -20,  -1, -0.5L, -1e-3L, 0,         1e-4L,
                         0.75L, 1,   2.5L, 80, 1000,  1e9L,   kInfinity, kNan};
  const auto& entries = EnumTable<Operator>::kEntries;
  for (const EnumEntry& entry : std::span(entries).first(std::size(entries) - 4)) {
    for (const DataType type : {DataType::F32, DataType::F64}) {
      Operand a = dense("i", {std::ssize(values)}, type);
      a.op = static_cast<Operator>(entry.value);
      TestCase tested = permutation(a, dense("i", {std::ssize(values)}, type), values);
      tested.a.set(
          0, type == DataType::F32 ? -70 : -700);  // whose exponential is still a normal number
      EXPECT_TRUE(matches_reference(tested, GetParam().run(tested, 1).d));
    }
  }
}

TEST_P(OperationFaults, PaddingIsNeitherScaledNorRead) {
  TestCase tested = permutation(dense("ab", {1, 2}), dense("ba", {3, 3}), {1, 2});
  tested.padding = {{1, 1}, {0, 1}, 9};
  tested.alpha = 2;
  EXPECT_EQ(result_of(tested), (Values{9, 9, 9, 9, 2, 9, 9, 4, 9}));
  TestCase empty = permutation(dense("a", {0}), dense("a", {2}), {});
  empty.padding = {{}, {2}, 5};
  EXPECT_EQ(result_of(empty), Values(2, 5));
}

TEST_P(OperationFaults, ChannelBlocksLieAsNamed) {
  const Operand plain = dense("ncw", {1, 3, 2}, DataType::F16);
  const Operand blocked{TensorDescriptor::channel_blocked(DataType::F16, {1, 3, 2}, {1, 2}),
                        plain.labels};
  const TestTensor d = GetParam().run(permutation(plain, blocked, {1, 2, 3, 4, 5, 6}), 0).d;
  Values memory;
  for (std::int64_t offset = 0; offset < blocked.tensor.stored_count(); ++offset) {
    memory.push_back(d.get(offset));
  }
  EXPECT_EQ(memory, (Values{1, 3, 2, 4, 5, 0, 6, 0}));
}

INSTANTIATE_TEST_SUITE_P(All, OperationFaults, testing::ValuesIn(runners()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace einloom::test
