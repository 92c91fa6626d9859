// What the math settings do to a plan, which needs no GPU.
#include "support/runner.hpp"

namespace einloom::test {
namespace {

Contraction cube(std::int64_t size, DataType type) {
  return {dense("ab", {size, size}, type), dense("bc", {size, size}, type),
          dense("ac", {size, size}, type)};
}

PlanPreference on(int arch) { return PlanPreference().set_gpu_arch(arch); }

bool mentions(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

std::string arithmetic(const Operation& operation, const PlanPreference& preference,
                       std::size_t limit = kNoWorkspaceLimit) {
  const Plan plan(Context(Backend::Cpu), operation, preference, limit);
  EXPECT_LE(plan.required_workspace(), limit);
  return plan.arithmetic();
}

TEST(MathSettings, EachModeNamesItsMethod) {
  const Contraction f32 = cube(8192, DataType::F32);
  const Contraction c128 = cube(8192, DataType::C128);
  const MathMode both = MathMode::Fp32EmulatedBf16x9 | MathMode::Fp64EmulatedFixedPoint;
  EXPECT_PRED2(mentions, arithmetic(f32, on(90)), "fp16x3");
  EXPECT_PRED2(mentions, arithmetic(f32, on(80)), "fp16x3");
  EXPECT_PRED2(mentions, arithmetic(f32, on(90).set_math_mode(MathMode::TensorOp)), "to fp16");
  EXPECT_PRED2(mentions, arithmetic(f32, on(90).set_math_mode(MathMode::Tf32TensorOp)), "to tf32");
  EXPECT_PRED2(mentions, arithmetic(f32, on(90).set_math_mode(both)), "bf16x9");
  EXPECT_PRED2(mentions, arithmetic(c128, on(90).set_math_mode(both)), "int8");
  EXPECT_PRED2(mentions, arithmetic(c128, on(89).set_math_mode(both).set_mantissa_bits(40)),
               "40 bits");
  EXPECT_EQ(arithmetic(c128, on(90)), "fp64 tensor cores");
  EXPECT_EQ(arithmetic(f32, on(90).set_math_mode(MathMode::Pedantic)),
            "fp32 fused multiply-adds, in the pedantic order");
}

TEST(MathSettings, AMethodThatDoesNotPayGivesWayUnlessForced) {
  PlanPreference fixed = on(90).set_math_mode(MathMode::Fp64EmulatedFixedPoint);
  EXPECT_FALSE(mentions(arithmetic(cube(512, DataType::F64), fixed), "int8"));
  const Contraction deep(dense("ab", {2560, 65536}), dense("bc", {65536, 2560}),
                         dense("ac", {2560, 2560}));
  EXPECT_PRED2(mentions, arithmetic(deep, fixed), "int8");
  fixed.set_emulation_strategy(EmulationStrategy::Eager);
  EXPECT_PRED2(mentions, arithmetic(cube(512, DataType::F64), fixed), "int8");
  EXPECT_EQ(arithmetic(cube(512, DataType::F64), fixed.set_gpu_arch(0)), "fp64 multiply-adds");
  EXPECT_EQ(arithmetic(cube(8192, DataType::F32), on(86)), "fp32 fused multiply-adds");
  EXPECT_EQ(arithmetic(cube(8192, DataType::F32), on(90).set_algorithm(Algorithm::Gett)),
            "fp64 tensor cores");
}

TEST(MathSettings, SlabsKeepToTheWorkspaceLimit) {
  const PlanPreference fixed = on(90).set_math_mode(MathMode::Fp64EmulatedFixedPoint);
  const Contraction large = cube(16384, DataType::F64);
  EXPECT_PRED2(mentions, arithmetic(large, fixed, std::size_t{4} << 30), "int8");
  EXPECT_EQ(arithmetic(large, fixed, 1 << 20), "fp64 tensor cores");
}

TEST(MathSettings, APreferenceOverridesItsContext) {
  const Context context(Backend::Cpu);
  const Contraction product = cube(8, DataType::F64);
  EXPECT_FALSE(mentions(Plan(context, product).arithmetic(), "pedantic"));
  Context(context).set_math_mode(MathMode::Pedantic);
  EXPECT_EQ(context.math_mode(), MathMode::Pedantic);
  EXPECT_PRED2(mentions, Plan(context, product).arithmetic(), "pedantic");
  const Plan plain(context, product, PlanPreference().set_math_mode(MathMode::Default));
  EXPECT_FALSE(mentions(plain.arithmetic(), "pedantic"));

  context.set_math_mode(MathMode::Fp64EmulatedFixedPoint);
  context.set_emulation_strategy(EmulationStrategy::Eager);
  context.set_mantissa_bits(20);
  EXPECT_PRED2(mentions, Plan(context, product, on(90)).arithmetic(), "20 bits");
}

TEST(MathSettings, BadValuesAreRefused) {
  EXPECT_TRUE(
      throws(Status::InvalidValue, "from 8 to 64", [] { PlanPreference().set_mantissa_bits(65); }));
  EXPECT_TRUE(throws(Status::InvalidValue, "do not combine", [] {
    Context(Backend::Cpu).set_math_mode(MathMode::TensorOp | MathMode::Fp32EmulatedBf16x9);
  }));
  EXPECT_TRUE(throws(Status::InvalidValue, "is no DeterministicMode",
                     [] { PlanPreference().set_deterministic_mode(DeterministicMode{}); }));
}

// These differ only in the names of their labels, which no other mode minds.
TEST(MathSettings, PedanticPlansOfOtherOrdersAreNotShared) {
  const Context context(Backend::Cpu);
  context.set_math_mode(MathMode::Pedantic);
  for (const char* labels : {"ab", "ba", "xy"}) {
    const Plan plan(context, Reduction(dense(labels, {3, 4}), dense("", {})));
  }
  EXPECT_EQ(context.plan_cache_info().plans, 2);
}

TEST(MathSettings, AtomicsSplitASumThatHasNoWorkspace) {
  const Contraction deep(dense("ab", {256, 1 << 16}, DataType::F32),
                         dense("bc", {1 << 16, 256}, DataType::F32),
                         dense("ac", {256, 256}, DataType::F32));
  const auto kernel = [&](const PlanPreference& preference) {
    return Plan(Context(Backend::Cpu), deep, preference, 0).kernel();
  };
  PlanPreference free = on(90).set_deterministic_mode(DeterministicMode::AllowNonDeterministic);
  EXPECT_FALSE(mentions(kernel(on(90)), "atomic"));
  EXPECT_PRED2(mentions, kernel(free), "atomic");
  // Hopper has FP64 sums here, which atomics would pass through FP32.
  EXPECT_FALSE(
      mentions(kernel(free.set_math_mode(MathMode::DisallowReducedPrecisionReduction)), "atomic"));
}

}  // namespace
}  // namespace einloom::test
