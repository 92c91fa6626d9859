// Only JIT kernels have store warps, and the suite's problems give a GPU's block a single tile.
#include "support/runner.hpp"

namespace einloom::test {
namespace {

// The first rank whose kernel has this many staging buffers, or the number of ranks.
int rank_with_stagings(const std::vector<KernelCandidate>& candidates, int buffers) {
  const auto found = std::ranges::find_if(candidates, [&](const KernelCandidate& candidate) {
    return candidate.kernel.find("stagings=" + std::to_string(buffers)) != std::string::npos;
  });
  return static_cast<int>(found - candidates.begin());
}

TEST(GpuStoreWarps, UpdateManyTilesInPlace) {
  EINLOOM_SKIP_WITHOUT_GPU();
  const Context context(Backend::Cuda);
  auto preference = PlanPreference().set_jit_mode(JitMode::Default).set_algorithm(Algorithm::Gett);
  int kernels = 0;
  for (const DataType type : {DataType::F16, DataType::F32, DataType::F64, DataType::C64}) {
    TestCase tested =
        dense_case("akb,kc->bca", {{'a', 408}, {'b', 200}, {'c', 24}, {'k', 24}}, type);
    Random random(1);
    tested.d.randomize(random);
    tested.c = tested.d;
    tested.in_place = true;
    tested.beta = -0.5;
    const Plan first(context, tested.operation(), preference.set_kernel_rank(0));
    if (first.gpu_arch() != 90) {
      GTEST_SKIP() << "needs sm_90";
    }
    const std::vector<KernelCandidate> candidates = first.candidates();
    for (const int buffers : {1, 2}) {
      if (const int rank = rank_with_stagings(candidates, buffers); rank < std::ssize(candidates)) {
        const Plan plan(context, tested.operation(), preference.set_kernel_rank(rank));
        EXPECT_TRUE(matches_reference(tested, run_plan(context, tested, plan).d)) << plan.kernel();
        ++kernels;
      }
    }
  }
  EXPECT_GE(kernels, 4);
}

}  // namespace
}  // namespace einloom::test
