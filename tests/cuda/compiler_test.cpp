// The build already fails if a built-in kernel spills; this covers kernels that the JIT makes.
#include "cuda/compiler.hpp"

#include "cases.hpp"
#include "plan/plan_state.hpp"
#include "planner/gpu_program.hpp"
#include "support/access.hpp"
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

using namespace detail;

class JitKernels : public testing::TestWithParam<int> {};

void expect_no_spills(const std::string& list, int arch, std::size_t step,
                      bool of_structure = false) {
  const std::vector<cli::Case> cases = cli::read_cases(EINLOOM_CASES_DIR "/" + list, DataType::F64);
  const std::array types = {DataType::F16,  DataType::F64,  DataType::F32,
                            DataType::BF16, DataType::C128, DataType::C64};
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < cases.size(); i += step) {
    const DataType type = types[i / step % types.size()];
    const GpuProgram planned = plan_gpu_program(*Access::task(cases[i].operation(type)),
                                                {typical_device(arch), !of_structure});
    const GpuProgram program = of_structure ? planned.with_structure_kernel() : planned;
    for (const GpuStep& of_program : program.steps) {
      for (const Launch& launch : of_program.launches) {
        if (launch.kernel.is_specialized()) {
          const cuda::CompiledKernel kernel = cuda::compile(launch.kernel.source(), arch);
          EXPECT_EQ(kernel.spilled_bytes(), 0)
              << cases[i].name << ' ' << type << ' ' << program.kernel;
          EXPECT_EQ(kernel.report.find("Performance Loss"), std::string::npos) << kernel.report;
        }
      }
    }
  }
}

TEST_P(JitKernels, CompileWithoutSpills) {
  const std::size_t thinning = GetParam() == 90 ? 1 : 4;
  expect_no_spills("tccg.tsv", GetParam(), thinning);
  expect_no_spills("tccg.tsv", GetParam(), 7 * thinning, true);
  expect_no_spills("apps.tsv", GetParam(), thinning);
  expect_no_spills("ttc.tsv", GetParam(), 5 * thinning);
  expect_no_spills("reductions.tsv", GetParam(), 2 * thinning);
}

TEST_P(JitKernels, OfGroupsCompileWithoutSpills) {
  const std::vector<cli::Case> cases =
      cli::read_cases(EINLOOM_CASES_DIR "/chains.tsv", DataType::F64, true);
  const std::array types = {DataType::F64, DataType::F32, DataType::C128, DataType::C64};
  const std::size_t thinning = GetParam() == 90 ? 1 : 5;
  std::atomic<int> groups = 0;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < cases.size(); i += thinning) {
    const DataType type = types[i % types.size()];
    const NetworkPlan plan(Context(Backend::Cpu), cases[i].expression, cases[i].inputs(type),
                           cases[i].output(type),
                           {.preference = PlanPreference().set_gpu_arch(GetParam())});
    for (const NetworkStep& step : plan.steps()) {
      if (const Task& task = *Access::state(step.plan).request.task; task.group) {
        const GpuProgram program = plan_gpu_program(task, {typical_device(GetParam()), true});
        EXPECT_EQ(
            cuda::compile(program.steps[0].launches[0].kernel.source(), GetParam()).spilled_bytes(),
            0)
            << cases[i].name << ' ' << type << ' ' << program.kernel;
        ++groups;
      }
    }
  }
  EXPECT_GT(groups, 0);
}

INSTANTIATE_TEST_SUITE_P(Arch, JitKernels, testing::Values(80, 90, 100),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace einloom::test
