// Groups with a sparse constant, on a real or an emulated GPU.
#include "plan/plan_state.hpp"
#include "planner/families.hpp"
#include "planner/gpu_program.hpp"
#include "support/access.hpp"
#include "support/chain_case.hpp"
#include "support/runner.hpp"
#include "support/seeds.hpp"

namespace einloom::test {
namespace {

using namespace detail;

// Keeps about one element in `rarity`.
std::shared_ptr<const Nonzeros> thin_out(TestTensor& tensor, Random& random, int rarity) {
  auto nonzeros = std::make_shared<Nonzeros>();
  for (const std::int64_t offset : tensor.offsets()) {
    tensor.set(offset, random() % rarity == 0 ? tensor.get(offset) : 0);
  }
  for (const std::int64_t offset : tensor.offsets()) {
    if (tensor.get(offset) != Exact(0)) {
      nonzeros->insert(offset);
    }
  }
  return nonzeros;
}

class Couplings : public testing::Test {
 protected:
  void SetUp() override {
    if (!context) {
      GTEST_SKIP() << "needs a GPU";
    }
  }

  // Nothing if the family declines.
  std::optional<TestTensor> run(const ChainCase& tested, std::size_t constant,
                                const std::shared_ptr<const Nonzeros>& nonzeros, bool jit) const {
    GpuRequest request{Access::gpu(*context)->model(), jit};
    request.device.sm_count = 1;
    Group group(tested.operands(), tested.steps, tested.output.operand);
    group.values[constant].nonzeros = nonzeros;
    const Family& family = **std::ranges::find(families(), "coupling", &Family::name);
    const std::optional<Strategy> strategy = family.offer_for_group(group, request);
    if (!strategy) {
      return std::nullopt;
    }
    const Operation operation = Access::network_group(group);
    const Plan plan = Access::plan(*context, operation,
                                   write_program(*Access::task(operation), {*strategy}, request),
                                   request.device.arch);
    return run_group(*context, tested, plan);
  }

  std::optional<Context> context = gpu_context();
};

TEST_F(Couplings, MatchLongDoubleSteps) {
  constexpr std::array kTypes = {DataType::F32, DataType::F64, DataType::C64, DataType::C128};
  std::atomic<int> runs = 0;
  on_all_cores(400, [&](std::uint64_t seed) {
    Random random(seed);
    ChainCase tested = random_chain(random, kTypes[seed % 4], seed % 3 == 0 ? 20'000 : 2000);
    const std::size_t constant = random() % tested.inputs.size();
    const auto nonzeros = thin_out(tested.inputs[constant], random, 3);
    if (const std::optional<TestTensor> result = run(tested, constant, nonzeros, false)) {
      EXPECT_TRUE(matches_reference(tested, *result)) << "seed " << seed;
      ++runs;
    }
  });
  EXPECT_GT(runs, 150);
}

TEST_F(Couplings, CompiledOnesGiveTheBuiltInBits) {
  Random random(1);
  ChainCase tested = dense_chain(
      "zui,zj,ijk,zu->zuk", {{'z', 61}, {'u', 7}, {'i', 40}, {'j', 3}, {'k', 5}}, DataType::C128);
  const auto nonzeros = thin_out(tested.inputs[2], random, 9);
  const TestTensor built_in = run(tested, 2, nonzeros, false).value();
  EXPECT_TRUE(matches_reference(tested, built_in));
  EXPECT_EQ(run(tested, 2, nonzeros, true).value().storage, built_in.storage);
}

TEST_F(Couplings, ANetworkTakesThemWhereTheyPay) {
  Random random(2);
  ChainCase tested = dense_chain(
      "zi,ijkl,zj,zk->zl", {{'z', 70}, {'i', 16}, {'j', 16}, {'k', 16}, {'l', 9}}, DataType::F64);
  const auto nonzeros = thin_out(tested.inputs[1], random, 100);
  const NetworkOptions options{.constants = {{1, {nonzeros->begin(), nonzeros->end()}}}};
  const auto plan_for = [&](std::int64_t rows, const NetworkOptions& given) {
    const TensorDescriptor vectors(DataType::F64, {rows, 16});
    return NetworkPlan(*context, Expression("zi,ijkl,zj,zk->zl"),
                       {vectors, tested.inputs[1].operand.tensor, vectors, vectors},
                       {DataType::F64, {rows, 9}}, given);
  };
  const NetworkPlan plan = plan_for(70, options);
  EXPECT_TRUE(
      matches_reference(tested, run_chain(*context, tested, plan.required_workspace(),
                                          [&](auto inputs, void* output, Workspace workspace) {
                                            plan.execute(inputs, output, workspace);
                                          })));
  EXPECT_NE(plan_for(1'000'000, options).explain().find("coupling"), std::string::npos);
  EXPECT_EQ(plan_for(1'000'000, options).required_workspace(), 0);
  EXPECT_TRUE(throws(kInvalid, "input 2 has no element -2", [&] {
    plan_for(70, {.constants = {{1, {1, -2}}}});
  }));
}

}  // namespace
}  // namespace einloom::test
