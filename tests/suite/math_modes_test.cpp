// The math modes on random layouts, on every back end.
#include "planner/sliced/scheme.hpp"
#include "problem/chained_task.hpp"
#include "support/access.hpp"
#include "support/fma_loop.hpp"
#include "support/random_case.hpp"
#include "support/seeds.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

class MathModes : public SeededCases {
 protected:
  // It has no method but Pedantic.
  static bool on_cpu() { return GetParam().name.starts_with("cpu"); }
};

bool passes_through_d(const detail::Task& task) {
  return std::any_of(task.pieces.begin(), task.pieces.end(), [](const detail::Piece& piece) {
    return piece.binding.role == detail::Binding::Role::Accumulate;
  });
}

TEST_P(MathModes, PedanticGivesTheBitsOfAnFmaLoop) {
  for_each_seed(900, [](std::uint64_t seed) {
    TestCase tested = random_case(kFlavours[seed % kFlavours.size()], 2'000'000 + seed,
                                  seed % 4 == 3 ? Form::Reduction : Form::Contraction);
    tested.math.set_math_mode(MathMode::Pedantic);
    const auto task = detail::Access::task(tested.operation());
    if (detail::chained(task) == task) {
      EXPECT_TRUE(matches_reference(tested, GetParam().run(tested, 0).d));
    } else if (passes_through_d(*task)) {
      EXPECT_TRUE(
          throws(Status::NotSupported, "partial block", [&] { GetParam().run(tested, 0); }));
    } else {
      const Outcome outcome = GetParam().run(tested, seed % 3 == 0 ? 0 : seed + 1);
      EXPECT_TRUE(outcome.d.storage == by_fma_loop(tested).storage) << outcome.kernel << '\n'
                                                                    << tested.describe();
    }
  });
}

// Of whole tiles, which is what emulation pays for.
std::int64_t tile_steps(const detail::sliced::Scheme& scheme) {
  return scheme.batches * scheme.usual_planes() * scheme.steps(scheme.recipe.slicing) *
         detail::ceil_div(scheme.sides[0].slab_lines(), 128) *
         detail::ceil_div(scheme.sides[1].slab_lines(), 128);
}

// Its types have a sliced method, and its sum is long enough for that.
TestCase sliceable_case(std::uint64_t seed, std::int64_t most_steps) {
  constexpr std::array kFp32Modes = {MathMode::Default, MathMode::Tf32TensorOp, MathMode::Default,
                                     MathMode::Fp32EmulatedBf16x9, MathMode::TensorOp};
  for (std::uint64_t attempt = 3'000'000 + 1000 * seed;; ++attempt) {
    TestCase tested = random_case(kFlavours[(seed + attempt / 4) % kFlavours.size()], attempt);
    const bool fp64 = detail::is_double(tested.d.type());
    tested.math.set_emulation_strategy(EmulationStrategy::Eager)
        .set_math_mode(fp64 ? MathMode::Fp64EmulatedFixedPoint : kFp32Modes[seed / 5 % 5]);
    tested.strategy = 0;
    const auto task = detail::Access::task(tested.operation());
    if (task->pieces.empty() || fp64 != (seed % 3 == 0)) {
      continue;
    }
    const detail::Problem& problem = task->pieces[0].problem;
    const auto recipe = detail::sliced::recipe_for(problem, detail::MathRequest::of(tested.math));
    const auto unlimited =
        recipe ? choose_scheme(problem, *recipe, detail::typical_device(90), kNoWorkspaceLimit)
               : std::nullopt;
    if (unlimited && tile_steps(*unlimited) <= most_steps) {
      tested.workspace_limit = seed % 4 == 1
                                   ? static_cast<std::size_t>(unlimited->workspace.bytes) / 2
                                   : kNoWorkspaceLimit;
      return tested;
    }
  }
}

TEST_P(MathModes, SlicesWorkOnEveryLayout) {
  for_each_seed(on_cpu() ? 20 : 400, [](std::uint64_t seed) {
    const TestCase tested = sliceable_case(seed, GetParam().needs_gpu ? 5000 : 80);
    const Outcome outcome = GetParam().run(tested, 0);
    EXPECT_TRUE(matches_reference(tested, outcome.d))
        << tested.math.math_mode() << ' ' << outcome.kernel;
    if (seed % 2 == 0) {
      EXPECT_TRUE(GetParam().run(tested, seed + 1).d.storage == outcome.d.storage)
          << outcome.kernel;
    }
  });
}

// Each row of A is one number with alternating signs, so that no partial sum grows large.
TEST_P(MathModes, SumsThatAreExactInPlainArithmeticStayExact) {
  struct Integral {
    DataType type;
    MathMode mode;
    std::int64_t least_a;
    std::int64_t least_b;
    int shift = 0;
  };
  for (const Integral& data : std::initializer_list<Integral>{
           {DataType::F32, MathMode::Default, 2049, 2049},
           {DataType::F32, MathMode::Default, 2049, 2049, -30},
           {DataType::F32, MathMode::Default, 1025, 4097},
           {DataType::F32, MathMode::Default, 101, 101},
           {DataType::F32, MathMode::Default, 0, 12'345'679},
           {DataType::C64, MathMode::Default, 2049, 2049},
           {DataType::F32, MathMode::Fp32EmulatedBf16x9, 2049, 2049},
           {DataType::F64, MathMode::Fp64EmulatedFixedPoint, 0, (std::int64_t{1} << 52) + 1}}) {
    constexpr std::int64_t kLength = 511;
    TestCase tested = dense_case("ab,bc->ac", {{'a', 9}, {'b', kLength}, {'c', 24}}, data.type);
    Random random(7);
    const Integers in_a = tested.a.offsets();
    for (std::int64_t i = 0; i < std::ssize(in_a); ++i) {
      const std::int64_t size = data.least_a == 0 ? 1 : data.least_a + 2 * (i / kLength % 8);
      tested.a.set(
          in_a[i],
          std::ldexp(static_cast<long double>(i % kLength % 2 == 0 ? size : -size), data.shift));
    }
    for (const std::int64_t offset : tested.b.offsets()) {
      tested.b.set(offset, static_cast<long double>(data.least_b + 2 * (random() % 8)));
    }
    tested.math.set_math_mode(data.mode).set_emulation_strategy(EmulationStrategy::Eager);
    const Outcome outcome = GetParam().run(tested, 0);
    if (outcome.kernel.starts_with("sliced")) {
      EXPECT_EQ(outcome.d.values(), by_fma_loop(tested).values())
          << data.least_a << ' ' << data.least_b;
    }
    EXPECT_TRUE(matches_reference(tested, outcome.d));
  }
}

TEST_P(MathModes, AnyOrderOfSplitsIsRight) {
  for_each_seed(on_cpu() ? 20 : 250, [](std::uint64_t seed) {
    TestCase tested = random_case(Flavour::LongSum, 4'000'000 + seed);
    tested.math.set_deterministic_mode(DeterministicMode::AllowNonDeterministic);
    tested.workspace_limit = seed % 2 == 0 ? 0 : kNoWorkspaceLimit;
    tested.strategy = seed % 5 == 0 ? 0 : kTileInPlace;
    const Outcome outcome = GetParam().run(tested, seed % 4 < 2 ? 0 : seed);
    EXPECT_TRUE(matches_reference(tested, outcome.d)) << outcome.kernel;
  });
}

TEST_P(MathModes, AtomicsKeepSubnormals) {
  TestCase tested = dense_case("ab,bc->ac", {{'a', 16}, {'b', 4096}, {'c', 16}}, DataType::F32);
  tested.a.assign({0x1p-70L});
  tested.b.assign({0x1p-75L});
  tested.math.set_deterministic_mode(DeterministicMode::AllowNonDeterministic);
  tested.workspace_limit = 0;
  tested.strategy = kTileInPlace;
  EXPECT_EQ(result_of(tested), std::vector<Exact>(256, 0x1p-133L));
}

TEST_P(MathModes, Tf32RoundsItsInputsToNearest) {
  // With these many zeros, the second case takes TF32's own instructions.
  for (const bool sparse : {false, true}) {
    TestCase tested = dense_case("ab,bc->ac", {{'a', 1}, {'b', 4}, {'c', 1}}, DataType::F32);
    const long double filler = sparse ? 0 : 1;
    tested.a.assign({1 + 0x7p-13L, filler, filler, 0});
    tested.b.assign({1 + 0x3p-13L, filler, -filler, 0});
    tested.math.set_math_mode(MathMode::Tf32TensorOp)
        .set_emulation_strategy(EmulationStrategy::Eager);
    const Outcome outcome = GetParam().run(tested, 0);
    if (outcome.kernel.starts_with("sliced")) {
      EXPECT_EQ(outcome.d.get(0), Exact(1 + 0x1p-10L));
    }
    EXPECT_TRUE(matches_reference(tested, outcome.d));
  }
}

TEST_P(MathModes, FixedPointKeepsTheBitsAskedFor) {
  for (const int bits : {8, 30, 64}) {
    TestCase tested = dense_case("ab,bc->ac", {{'a', 9}, {'b', 100}, {'c', 7}}, DataType::F64);
    Random random(bits);
    // Integers of that many bits are kept whole, and these sums are exact in FP64 too.
    for (const std::int64_t offset : tested.a.offsets()) {
      tested.a.set(offset, static_cast<long double>(random() % (1ULL << std::min(bits, 40))));
    }
    tested.b.assign({3, -1, 0, 2, -5});
    tested.math.set_math_mode(MathMode::Fp64EmulatedFixedPoint)
        .set_emulation_strategy(EmulationStrategy::Eager)
        .set_mantissa_bits(bits);
    EXPECT_EQ(result_of(tested), by_fma_loop(tested).values()) << bits;
  }
}

INSTANTIATE_TEST_SUITE_P(All, MathModes, testing::ValuesIn(runners()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace einloom::test
