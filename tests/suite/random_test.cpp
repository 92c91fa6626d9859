// Seeded random operations on every back end.
#include "support/random_case.hpp"
#include "support/seeds.hpp"

namespace einloom::test {
namespace {

class RandomCases : public SeededCases {
 protected:
  static void check(Flavour flavour, int count) { check({Form::Contraction}, {flavour}, count); }

  static void check(const std::vector<Form>& forms, const std::vector<Flavour>& flavours,
                    int count) {
    for_each_seed(count, [&](std::uint64_t seed) {
      const TestCase tested =
          random_case(flavours[seed % flavours.size()], seed, forms[seed % forms.size()]);
      const Outcome outcome = GetParam().run(tested, seed % 3 == 0 ? 0 : seed + 1);
      EXPECT_TRUE(matches_reference(tested, outcome.d)) << outcome.kernel;
    });
  }
};

TEST_P(RandomCases, OddLayouts) { check(Flavour::Odd, 2000); }
TEST_P(RandomCases, SeveralTiles) { check(Flavour::Tiled, 1000); }
TEST_P(RandomCases, LongSums) { check(Flavour::LongSum, 400); }
TEST_P(RandomCases, ManyModesOfTwo) { check(Flavour::Qubits, 300); }
TEST_P(RandomCases, SixteenBitMatrices) { check(Flavour::Matrices, 400); }
TEST_P(RandomCases, ChannelBlocks) { check(Flavour::Blocked, 400); }

TEST_P(RandomCases, Permutations) { check({Form::Permutation}, kFlavours, 800); }
TEST_P(RandomCases, Reductions) { check({Form::Reduction}, kFlavours, 1000); }
TEST_P(RandomCases, Elementwise) { check({Form::Binary, Form::Ternary}, kFlavours, 800); }

// The same tensor one element further on, which rules out vector accesses.
TestTensor misaligned(const TestTensor& tensor) {
  TestTensor moved = tensor;
  moved.storage.insert(moved.storage.begin(), size_of(tensor.type()), 0xFF);
  moved.origin += size_of(tensor.type());
  return moved;
}

TEST_P(RandomCases, EveryKernelAndAlignmentGivesTheSameBits) {
  for_each_seed(450, [&](std::uint64_t seed) {
    const std::array flavours = {Flavour::Tiled, Flavour::LongSum, Flavour::Matrices};
    const std::array forms = {Form::Contraction, Form::Contraction, Form::Reduction,
                              Form::Contraction, Form::Ternary};
    TestCase tested =
        random_case(flavours[seed % flavours.size()], 1'000'000 + seed, forms[seed % forms.size()]);
    const Outcome first = GetParam().run(tested, 0);
    const auto expect_same = [&](const Outcome& other) {
      EXPECT_TRUE(other.d.storage == first.d.storage)
          << first.kernel << " and " << other.kernel << '\n'
          << tested.describe();
    };
    expect_same(GetParam().run(tested, 1));
    expect_same(GetParam().run(tested, seed + 2));
    tested.a = misaligned(tested.a);
    expect_same(GetParam().run(tested, 0));
  });
}

INSTANTIATE_TEST_SUITE_P(All, RandomCases, testing::ValuesIn(runners()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace einloom::test
