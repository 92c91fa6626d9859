// Random groups with forced candidates, on a real or an emulated GPU.
#include <set>

#include "plan/plan_state.hpp"
#include "planner/fused/method.hpp"
#include "planner/fused/search.hpp"
#include "planner/gpu_program.hpp"
#include "support/access.hpp"
#include "support/chain_case.hpp"
#include "support/seeds.hpp"

namespace einloom::test {
namespace {

using namespace detail;

struct GroupRun {
  TestTensor result;
  std::string kernel;
};

class FusedKernels : public testing::Test {
 protected:
  void SetUp() override {
    if (!context) {
      GTEST_SKIP() << "needs a GPU";
    }
  }

  // Few SMs and little shared memory give small tensors many boxes. Nothing if no candidate fits.
  std::optional<GroupRun> run(const ChainCase& tested, std::uint64_t choice, bool jit = false,
                              std::string_view wanted = "") const {
    GpuRequest request{Access::gpu(*context)->model(), jit};
    request.kernel_rank = rank;
    request.device.sm_count = 2 + static_cast<int>(choice % 2);
    request.device.dram_bytes_per_second = 2.5e10 * request.device.sm_count;
    request.device.clock_hz = 2e9;
    if (choice % 3 != 0) {
      request.device.shared_bytes_per_sm = choice % 3 == 1 ? 40 << 10 : 24 << 10;
    }
    // That card's FP64 is too slow for the planner to take its tensor cores.
    request.device.arch = choice % 5 == 4 ? 86 : request.device.arch;
    const Operation operation =
        Access::network_group({tested.operands(), tested.steps, tested.output.operand});
    const Task& task = *Access::task(operation);
    const fused::Scope scope(*task.group, request.device, kNoWorkspaceLimit);
    std::vector<fused::Candidate> candidates = rank_candidates(scope);
    std::erase_if(candidates, [&](const fused::Candidate& candidate) {
      return candidate.describe(scope).kernel.find(wanted) == std::string::npos;
    });
    const std::optional<Strategy> strategy =
        candidates.empty() ? std::nullopt
                           : strategy_with(scope, candidates[choice / 30 % candidates.size()]);
    if (!strategy) {
      return std::nullopt;
    }
    const GpuProgram program = write_program(task, {*strategy}, request);
    const Plan plan =
        Access::plan(*context, operation, program, Access::gpu(*context)->model().arch);
    return GroupRun{run_group(*context, tested, plan), program.kernel};
  }

  std::optional<Context> context = gpu_context();
  int rank = 0;
};

constexpr std::array kFusedTypes = {DataType::F64,  DataType::F32, DataType::C64, DataType::F64,
                                    DataType::C128, DataType::F32, DataType::F64};

TEST_F(FusedKernels, MatchLongDoubleSteps) {
  std::mutex mutex;
  std::string kernels;
  const int count = 260 * test_percent() / 100;
  int runs = 0;
  on_all_cores(count, [&](std::uint64_t seed) {
    Random random(seed);
    const ChainCase tested = random_chain(random, kFusedTypes[seed % kFusedTypes.size()],
                                          seed % 4 == 0 ? 300'000 : 40'000);
    if (const std::optional<GroupRun> outcome = run(tested, random())) {
      EXPECT_TRUE(matches_reference(tested, outcome->result)) << outcome->kernel;
      const std::lock_guard lock(mutex);
      kernels += outcome->kernel + '\n';
      ++runs;
    }
  });
  EXPECT_GT(runs, count / 2);
  for (const char* feature : {"mma1x1", "mma1x2", "mma2x1", "mma2x2", "mma4x1", "mma4x4", "fma1x1",
                              "fma4x1", "fma2x2", "fma3x3", "fma4x4", "pairs", "/32", "k warps",
                              "splits", "buffers=1", "buffers=3", "warps=4", "warps=16"}) {
    EXPECT_TRUE(test_percent() < 100 || kernels.find(feature) != std::string::npos) << feature;
  }
}

TEST_F(FusedKernels, CompiledOnesGiveTheBuiltInBits) {
  const std::vector<std::pair<ChainCase, const char*>> cases = {
      {dense_chain("eijk,ai,bj,eabk,ck->eabc",
                   {{'e', 37}, {'i', 6}, {'j', 5}, {'k', 4}, {'a', 8}, {'b', 7}, {'c', 3}},
                   DataType::C64),
       "mma"},
      {dense_chain("gi,g,gj->ij", {{'g', 301}, {'i', 70}, {'j', 45}}, DataType::F64), "mma4x4"},
      {dense_chain("gi,ij,gj->g", {{'g', 301}, {'i', 21}, {'j', 45}}, DataType::F32), "fma"}};
  on_all_cores(static_cast<int>(cases.size()), [&](std::uint64_t i) {
    const auto& [tested, wanted] = cases[i];
    if (i == 1 && Access::gpu(*context)->model().arch != 90) {
      return;
    }
    const GroupRun built_in = run(tested, 0, false, wanted).value();
    EXPECT_TRUE(matches_reference(tested, built_in.result)) << built_in.kernel;
    EXPECT_EQ(run(tested, 0, true, wanted).value().result.storage, built_in.result.storage)
        << built_in.kernel;
  });
}

TEST_F(FusedKernels, EveryRankGivesTheSameBits) {
  const ChainCase tested = dense_chain(
      "zab,bj,ai->zij", {{'z', 50}, {'a', 21}, {'b', 13}, {'j', 9}, {'i', 10}}, DataType::F32);
  const GroupRun first = run(tested, 0).value();
  for (rank = 1; rank < 4; ++rank) {
    const GroupRun other = run(tested, 0).value();
    EXPECT_NE(other.kernel, first.kernel);
    EXPECT_EQ(other.result.storage, first.result.storage) << other.kernel;
  }
}

// No padding of a box may meet the infinity.
TEST_F(FusedKernels, KeepInfinitiesInRaggedBoxes) {
  ChainCase tested = dense_chain(
      "zab,bj,ai->zij", {{'z', 5}, {'a', 211}, {'b', 23}, {'j', 9}, {'i', 10}}, DataType::F64);
  for (TestTensor& input : tested.inputs) {
    input.assign(std::vector<Exact>(input.offsets().size(), 1));
  }
  tested.inputs[1].set(22 * 9 + 8, kInfinity);
  for (std::uint64_t choice = 1; choice < 300; choice += 33) {
    const GroupRun outcome = run(tested, choice, false, "k").value();
    const std::vector<Exact> values = outcome.result.values();
    for (std::size_t i = 0; i < values.size(); ++i) {
      ASSERT_EQ(values[i].real(), i % 9 == 8 ? kInfinity : 211 * 23) << outcome.kernel;
    }
  }
}

}  // namespace
}  // namespace einloom::test
