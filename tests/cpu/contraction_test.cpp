#include <omp.h>

#include "support/runner.hpp"

namespace einloom::test {
namespace {

// Large enough for several blocks along every side, which the random cases are not.
TEST(CpuBackend, SeveralBlocksGiveTheSameBitsOnAnyThreadCount) {
  const int original = omp_get_max_threads();
  for (const DataType type : {DataType::F16, DataType::C128}) {
    const TestCase tested =
        dense_case("akb,ck->bca", {{'a', 16}, {'b', 31}, {'c', 487}, {'k', 197}}, type);
    const Context cpu(Backend::Cpu);
    const Plan plan(cpu, tested.operation());
    omp_set_num_threads(1);
    const Outcome alone = run_plan(cpu, tested, plan);
    omp_set_num_threads(7);
    EXPECT_TRUE(run_plan(cpu, tested, plan).d.storage == alone.d.storage);
    EXPECT_TRUE(matches_reference(tested, alone.d));
  }
  omp_set_num_threads(original);
}

}  // namespace
}  // namespace einloom::test
