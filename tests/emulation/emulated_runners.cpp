#include "emulation/host_kernels.hpp"
#include "plan/access.hpp"
#include "planner/gpu_program.hpp"
#include "planner/planner.hpp"
#include "support/runner.hpp"

namespace einloom::test {
namespace {

using namespace detail;

// Choice 0 is the planner's own program. Others take any candidate that has a host kernel.
void choose_kernel(const Problem& problem, const DeviceModel& device, std::size_t workspace_limit,
                   std::uint64_t choice, GpuProgram& program) {
  const PlanningScope scope(problem, device, choice % 4 == 3, true);
  std::vector<Candidate> candidates =
      rank_candidates(scope, choose_summation_order(problem, device, workspace_limit));
  std::erase_if(candidates, [](const Candidate& candidate) {
    return !emulation::has_host_kernel(candidate.variant);
  });
  if (!candidates.empty()) {
    const Candidate& chosen = candidates[choice / 4 % candidates.size()];
    program.aligned = {tile_launch(scope, chosen), finish_launch(scope, &chosen)};
    program.aligned.tile->layout.wide = choice % 5 == 0 ? 1 : 0;
    program.kernel = chosen.describe();
  }
}

Outcome emulate(int arch, const TestCase& tested, std::uint64_t choice) {
  DeviceModel device = typical_device(arch);
  // Few SMs, so that small problems give each block several tiles.
  device.dram_bytes_per_second *= 3.0 / device.sm_count;
  device.sm_count = 3;
  const Contraction contraction = tested.contraction();
  const Problem& problem = *Access::problem(contraction);
  GpuProgram program = plan_gpu_program(problem, device, false, 0, tested.workspace_limit);
  if (program.aligned.tile && choice != 0) {
    choose_kernel(problem, device, tested.workspace_limit, choice, program);
  }
  Outcome outcome{tested.d, program.kernel};
  if (problem.empty_output) {
    return outcome;
  }
  EXPECT_LE(program.workspace_bytes, tested.workspace_limit);
  std::vector<unsigned char> workspace(program.workspace_bytes, 0xFF);
  Call call = host_call(tested, problem, outcome.d);
  call.workspace = {workspace.data(), workspace.size()};
  const GpuProgram::Route& route =
      program.needs_unaligned_route(problem, call) ? program.unaligned : program.aligned;
  if (route.runs_tile(call)) {
    emulation::launch(*route.tile, route.tile->arguments(problem, call));
  }
  if (route.runs_finish(call)) {
    emulation::launch(route.finish, FinishLaunch::arguments(problem, call));
  }
  return outcome;
}

Runner emulated(int arch, int case_percent) {
  return {"emulated_sm" + std::to_string(arch), false, case_percent,
          [arch](const TestCase& tested, std::uint64_t choice) {
            return emulate(arch, tested, choice);
          }};
}

}  // namespace

// sm_86 has the FP32 engine and little shared memory; sm_90 has the Hopper family.
std::vector<Runner> runners() { return {emulated(90, 20), emulated(86, 8)}; }

}  // namespace einloom::test
