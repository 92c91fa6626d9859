#include "planner/tile/search.hpp"

#include "einloom/reduction.hpp"
#include "planner/gpu_program.hpp"
#include "support/access.hpp"
#include "support/random_case.hpp"

namespace einloom::test {
namespace {

using namespace detail;

tile::Candidate best_for(const TestCase& tested, int arch) {
  const Problem problem = Access::task(tested.operation())->pieces[0].problem;
  const DeviceModel device = typical_device(arch);
  const tile::Scope scope(problem, device, true, true);
  return rank_candidates(scope, choose_summation_order(scope, kNoWorkspaceLimit),
                         Effort::Thorough)[0];
}

TEST(Planner, RanksCandidatesThatFitEveryArchitecture) {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    const TestCase tested = random_case(static_cast<Flavour>(seed % 5), seed);
    if (tested.d.operand.tensor.element_count() == 0) {
      continue;
    }
    const Problem problem = Access::task(tested.operation())->pieces[0].problem;
    const DeviceModel device = typical_device(std::array{80, 86, 89, 90, 100, 120}[seed % 6]);
    const tile::Scope scope(problem, device, seed % 7 < 3, seed % 7 != 6);
    const SummationOrder order = choose_summation_order(scope, tested.workspace_limit);
    ASSERT_LE(workspace_bytes(problem, scope.arithmetic, order.splits), tested.workspace_limit);
    double previous = 0;
    for (const tile::Candidate& candidate :
         rank_candidates(scope, order, static_cast<Effort>(seed / 6 % 3))) {
      ASSERT_GE(candidate.predicted_seconds, std::exchange(previous, candidate.predicted_seconds));
      ASSERT_LE((candidate.shared_bytes + 1024) * candidate.blocks_per_sm,
                device.shared_bytes_per_sm);
      ASSERT_EQ(candidate.splits, order.splits);
    }
  }
}

// Too large to run in a test, and so with larger boxes than any case that is run.
TEST(Planner, FindsAKernelForLargeOddLayouts) {
  Random random(1);
  for (int i = 0; i < 1500; ++i) {
    Integers extents;
    Labels modes;
    for (std::int64_t count = 1; count < 1'000'000; count *= extents.back()) {
      modes.push_back(static_cast<std::int32_t>(extents.size()));
      extents.push_back(pick(random, Integers{3, 7, 11, 13, 21, 59, 97, 375, 1001}));
    }
    Labels kept = modes;
    std::shuffle(kept.begin(), kept.end(), random);
    kept.resize(kept.size() - (i % 4 == 0 ? 1 : 0));
    Integers shape;
    for (const std::int32_t mode : kept) {
      shape.push_back(extents[mode]);
    }
    const DataType type = i % 3 == 0 ? DataType::F32 : DataType::F16;
    const Operand d{{type, shape}, kept};
    const Operation operation = Reduction({{type, extents}, modes}, d);
    EXPECT_NO_THROW(plan_gpu_program(*Access::task(operation),
                                     {typical_device(i % 2 == 0 ? 90 : 86), i % 7 == 0}))
        << i;
  }
}

TEST(Planner, GivesCandidatesThatDifferKeysThatDiffer) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const Form form = std::array{Form::Contraction, Form::Reduction, Form::Permutation}[seed % 3];
    const auto task =
        Access::task(random_case(kFlavours[seed % kFlavours.size()], seed, form).operation());
    const GpuRequest request{typical_device(seed % 4 == 0 ? 86 : 90), seed % 7 < 4};
    std::map<decltype(KernelKey::fields), std::string> seen;
    for (const auto& [description, key] :
         list_candidates(*task, choose_strategies(*task, request), request)) {
      ASSERT_EQ(seen.emplace(key.fields, description.kernel).first->second, description.kernel);
    }
  }
}

TEST(Planner, UsesTensorMapsOnHopperAlone) {
  const TestCase gemm =
      dense_case("ab,bc->ac", {{'a', 1024}, {'b', 512}, {'c', 1024}}, DataType::BF16);
  EXPECT_EQ(best_for(gemm, 90).inputs[0].method, kernels::LoadMethod::TensorMap);
  EXPECT_EQ(best_for(gemm, 80).inputs[0].method, kernels::LoadMethod::AsyncCopy);
}

TEST(Planner, GivesEveryTensorWholeSectorsWhenTheirOrdersDiffer) {
  const tile::Candidate free = best_for(
      dense_case("akb,ck->cba", {{'a', 256}, {'b', 256}, {'c', 16}, {'k', 32}}, DataType::F32), 90);
  EXPECT_GE(
      std::min({free.inputs[0].runs.bytes, free.inputs[1].runs.bytes, free.output.runs.bytes}), 32);
  const tile::Candidate summed = best_for(
      dense_case("akl,blk->ab", {{'a', 99}, {'b', 99}, {'k', 40}, {'l', 40}}, DataType::F64), 90);
  EXPECT_GE(std::min(summed.inputs[0].runs.bytes, summed.inputs[1].runs.bytes), 32);
}

TEST(Planner, CopiesAnInputRatherThanReadHalfOfEachSector) {
  const Operation crossed = Contraction(dense("kal", {2001, 63, 131}),
                                        dense("blk", {21, 131, 2001}), dense("ab", {63, 21}));
  EXPECT_EQ(plan_gpu_program(*Access::task(crossed), {typical_device(90)}).algorithm,
            Algorithm::Tgett);
}

}  // namespace
}  // namespace einloom::test
