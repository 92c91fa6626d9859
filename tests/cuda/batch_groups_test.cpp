// The suite's tensors stay in L2, so its tile kernels take a GPU's batch entries one by one.
#include "support/runner.hpp"
#include "support/strategies.hpp"

namespace einloom::test {
namespace {

TEST(GpuBatchGroups, CoverABatchThatTheyDoNotDivide) {
  EINLOOM_SKIP_WITHOUT_GPU();
  TestCase tested =
      dense_case("akz,kbz->abz", {{'a', 301}, {'b', 203}, {'k', 5}, {'z', 77}}, DataType::F64);
  tested.strategy = kTileInPlace;
  for (const JitMode mode : {JitMode::None, JitMode::Default}) {
    const Outcome outcome = run_on_gpu(tested, PlanPreference().set_jit_mode(mode));
    EXPECT_TRUE(matches_reference(tested, outcome.d)) << outcome.kernel;
  }
}

}  // namespace
}  // namespace einloom::test
