// The build already fails if a built-in kernel spills; this covers kernels that the JIT makes.
#include "cuda/compiler.hpp"

#include "cases.hpp"
#include "cuda/kernel_source.hpp"
#include "plan/access.hpp"
#include "planner/gpu_program.hpp"
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

using namespace detail;

class JitKernels : public testing::TestWithParam<int> {};

TEST_P(JitKernels, CompileWithoutSpills) {
  const int arch = GetParam();
  const std::vector<cli::Case> cases =
      cli::read_cases(EINLOOM_CASES_DIR "/tccg.tsv", DataType::F64);
  const std::array types = {DataType::F16,  DataType::F64,  DataType::F32,
                            DataType::BF16, DataType::C128, DataType::C64};
  const std::size_t step = arch == 90 ? 1 : 4;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < cases.size(); i += step) {
    const DataType type = types[i / step % types.size()];
    const Contraction contraction = cases[i].contraction(type);
    const GpuProgram program = plan_gpu_program(*Access::problem(contraction), typical_device(arch),
                                                true, 0, kNoWorkspaceLimit);
    const TileLaunch tile = program.aligned.tile.value_or(TileLaunch{});
    const cuda::CompiledKernel kernel =
        cuda::compile(cuda::specialized_source(tile.variant, tile.layout), arch);
    EXPECT_EQ(kernel.spilled_bytes(), 0) << cases[i].name << ' ' << type << ' ' << program.kernel;
    EXPECT_EQ(kernel.report.find("Performance Loss"), std::string::npos) << kernel.report;
  }
}

INSTANTIATE_TEST_SUITE_P(Arch, JitKernels, testing::Values(80, 90, 100),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace einloom::test
