#include <thread>

#include "support/runner.hpp"

namespace einloom::test {
namespace {

Contraction long_sum() {
  const TensorDescriptor input(DataType::F64, {8, 100'000});
  return Expression("ak,bk->ab").contraction(input, input, {DataType::F64, {8, 8}});
}

TEST(PlanPreference, RefusesBadValues) {
  PlanPreference preference;
  EXPECT_TRUE(throws(kInvalid, "80, 86, 89, 90", [&] { preference.set_gpu_arch(75); }));
  EXPECT_TRUE(throws(kInvalid, "is no JitMode",
                     [&] { preference.set(PlanPreferenceAttribute::JitMode, 2); }));
  EXPECT_EQ(preference, PlanPreference());
  EXPECT_EQ(preference.set_kernel_rank(3).get(PlanPreferenceAttribute::KernelRank), 3);
}

TEST(PlanPreference, TypedMethodsAndAttributesAgree) {
  using Key = PlanPreferenceAttribute;
  const PlanPreference typed = PlanPreference()
                                   .set_autotune_mode(AutotuneMode::Incremental)
                                   .set_cache_mode(CacheMode::None)
                                   .set_incremental_count(7)
                                   .set_algorithm(Algorithm::DefaultPatient)
                                   .set_kernel_rank(3)
                                   .set_jit_mode(JitMode::Default)
                                   .set_gpu_arch(100);
  const std::map<Key, int> values = {
      {Key::AutotuneMode, 1}, {Key::CacheMode, 0}, {Key::IncrementalCount, 7}, {Key::Algorithm, -6},
      {Key::KernelRank, 3},   {Key::JitMode, 1},   {Key::GpuArch, 100}};
  PlanPreference numbered;
  for (const auto& [key, value] : values) {
    EXPECT_EQ(typed.get(key), value);
    numbered.set(key, value);
  }
  EXPECT_EQ(numbered, typed);
  EXPECT_EQ(numbered.incremental_count(), 7);
}

TEST(Plan, ForAnArchitectureNeedsNoGpuButDoesNotRun) {
  const Context cpu(Backend::Cpu);
  const PlanPreference preference = PlanPreference().set_gpu_arch(90);
  const Plan plan(cpu, long_sum(), preference);
  EXPECT_EQ(plan.gpu_arch(), 90);
  EXPECT_GT(plan.get(PlanAttribute::RequiredWorkspace), 0);
  EXPECT_EQ(estimate_workspace(cpu, long_sum(), preference), plan.required_workspace());
  EXPECT_EQ(estimate_workspace(cpu, long_sum(), preference, WorkspacePreference::Min), 0);
  EXPECT_EQ(Plan(cpu, long_sum(), preference, 0).required_workspace(), 0);
  EXPECT_TRUE(throws(Status::ArchMismatch, "sm_90",
                     [&] { plan.execute(1, &cpu, &cpu, 0, nullptr, nullptr); }));
  EXPECT_TRUE(throws(kInvalid, "ranks 0 to", [&] {
    Plan(cpu, long_sum(), PlanPreference(preference).set_kernel_rank(999));
  }));
}

class OnEachBackend : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (GetParam() == Backend::Cuda) {
      EINLOOM_SKIP_WITHOUT_GPU();
    }
  }

  static Context context() { return Context(GetParam()); }
};

TEST_P(OnEachBackend, RefusesBadArgumentsAndAllowsInterleaving) {
  const TensorDescriptor even(DataType::F64, {2, 2}, {4, 2});
  const Plan plan(context(), Expression("ab,bc->ac").contraction(even, even, even));
  std::vector<double> values = {1, 0, 2, 0, 3, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  Buffer buffer(context(), 128);
  buffer.copy_from_host(values.data(), 128);
  auto* x = static_cast<double*>(buffer.data());
  EXPECT_TRUE(throws(kInvalid, "D overlaps A", [&] { plan.execute(1, x, x, 0, nullptr, x + 2); }));
  EXPECT_TRUE(throws(kInvalid, "D overlaps C", [&] { plan.execute(1, x, x, 1, x + 3, x + 1); }));
  EXPECT_TRUE(throws(kInvalid, "C is null", [&] { plan.execute(1, x, x, 1, nullptr, x + 1); }));
  EXPECT_TRUE(throws(kInvalid, "must be real", [&] {
    plan.execute({0, 1}, x, x, 0, nullptr, x + 1);
  }));
  EXPECT_TRUE(throws(kInvalid, "not aligned", [&] {
    plan.execute(1, x, reinterpret_cast<char*>(x) + 4, 0, nullptr, x + 8);
  }));
  plan.execute(1, x, x, 0, nullptr, x + 1);
  buffer.copy_to_host(values.data(), 128);
  EXPECT_EQ(values, (std::vector<double>{1, 7, 2, 10, 3, 15, 4, 22, 0, 0, 0, 0, 0, 0, 0, 0}));
}

TEST_P(OnEachBackend, UpdatesInPlaceOnlyInTheSameLayout) {
  const Operand rows = dense("ab", {2, 2});
  const Plan scale(context(), Permutation(rows, rows));
  const Plan transpose(context(), Permutation(rows, dense("ba", {2, 2})));
  const Plan square(context(),
                    Elementwise(rows, Operator::Multiply, rows, Operator::Add, rows, rows));
  std::array<double, 4> values = {1, 2, 3, 4};
  Buffer buffer(context(), sizeof(values));
  buffer.copy_from_host(values.data(), sizeof(values));
  void* x = buffer.data();
  EXPECT_TRUE(throws(kInvalid, "D overlaps A", [&] { transpose.permute(1, x, x); }));
  EXPECT_TRUE(throws(kInvalid, "run by permute(), not by reduce()",
                     [&] { scale.reduce(1, x, 0, nullptr, x); }));
  scale.permute(2, x, x);
  square.elementwise(1, x, 1, x, -1, x, x);
  buffer.copy_to_host(values.data(), sizeof(values));
  EXPECT_EQ(values, (std::array<double, 4>{2, 12, 30, 56}));
}

TEST_P(OnEachBackend, SaysWhenMemoryIsShort) {
  EXPECT_TRUE(throws(Status::AllocFailed, "bytes are needed",
                     [] { const Buffer huge(context(), std::size_t{1} << 55); }));
}

TEST_P(OnEachBackend, OnePlanRunsFromSeveralThreads) {
  const TestCase tested = dense_case(
      "kab,ckd->dacb", {{'a', 20}, {'b', 9}, {'c', 8}, {'d', 12}, {'k', 30}}, DataType::F64);
  const Plan plan(context(), tested.operation());
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread(
        [&] { EXPECT_TRUE(matches_reference(tested, run_plan(context(), tested, plan).d)); });
  }
}

// Only the few elements in use are touched, so the host commits almost none of this memory.
TEST_P(OnEachBackend, ReachesOffsetsBeyond32Bits) {
  constexpr std::int64_t kFar = (std::int64_t{1} << 32) + 16;
  const Buffer memory(context(), 2 * (kFar + 64));
  auto* base = static_cast<Float16*>(memory.data());
  const TensorDescriptor dense(DataType::F16, {2, 2});
  const TensorDescriptor far(DataType::F16, {2, 2}, {kFar, 1});
  std::array<Float16, 4> values = {Float16(1), Float16(2), Float16(3), Float16(4)};
  Buffer small(context(), sizeof(values));
  small.copy_from_host(values.data(), sizeof(values));
  einsum(context(), "ab,bc->ac", {{small.data(), dense}, {small.data(), dense}}, {base, far});
  einsum(context(), "ab,cb->ac", {{base, far}, {base, far}}, {small.data(), dense});
  const auto expect = [&](const std::vector<float>& expected) {
    small.copy_to_host(values.data(), sizeof(values));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(static_cast<float>(values[i]), expected[i]) << i;
    }
  };
  expect({149, 325, 325, 709});
  einsum(context(), "ab->ba", {{base, far}}, {small.data(), dense});
  expect({7, 15, 10, 22});
  einsum(context(), "ab->b", {{base, far}}, {small.data(), {DataType::F16, {2}}});
  expect({22, 32});
}

INSTANTIATE_TEST_SUITE_P(All, OnEachBackend, testing::Values(Backend::Cpu, Backend::Cuda),
                         testing::PrintToStringParamName());

TEST(GpuPlan, RefusesHostPointersAndShortWorkspace) {
  EINLOOM_SKIP_WITHOUT_GPU();
  const Context context;
  const Plan plan(context, long_sum());
  const Buffer input(context, 6'400'000);
  const Buffer output(context, 512);
  const Buffer scratch(context, plan.required_workspace());
  std::vector<double> host(64);
  const auto run = [&](void* d, Workspace workspace) {
    plan.execute(1, input.data(), input.data(), 0, nullptr, d, workspace);
  };
  EXPECT_TRUE(throws(kInvalid, "cannot reach D", [&] {
    run(host.data(), {scratch.data(), scratch.size()});
  }));
  EXPECT_TRUE(throws(Status::InsufficientWorkspace, "needs", [&] {
    run(output.data(), {scratch.data(), scratch.size() - 1});
  }));
  EXPECT_TRUE(throws(kInvalid, "workspace overlaps A", [&] {
    run(output.data(), {input.data(), input.size()});
  }));
  EXPECT_NO_THROW(context.synchronize());
}

}  // namespace
}  // namespace einloom::test
