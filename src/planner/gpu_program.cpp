#include "planner/gpu_program.hpp"

#include "planner/planner.hpp"
#include "support/fail.hpp"

namespace einloom::detail {
namespace {

GpuProgram::Route route_of(const PlanningScope& scope, const Candidate& candidate) {
  return {tile_launch(scope, candidate), finish_launch(scope, &candidate)};
}

}  // namespace

void check_kernel_rank(int kernel_rank, std::size_t candidates) {
  if (static_cast<std::size_t>(kernel_rank) >= candidates) {
    reject("kernel rank ", kernel_rank, " is past the end; this problem has ranks 0 to ",
           candidates - 1);
  }
}

GpuProgram plan_gpu_program(const Problem& problem, const DeviceModel& device, bool jit,
                            int kernel_rank, std::size_t workspace_limit) {
  const PlanningScope scope(problem, device, jit, true);
  GpuProgram program{};
  program.arithmetic = scope.arithmetic.describe();
  if (problem.empty_output || problem.empty_sum) {
    check_kernel_rank(kernel_rank, 1);
    program.aligned.finish = finish_launch(scope, nullptr);
    program.kernel = "scale";
    return program;
  }
  const SummationOrder order = choose_summation_order(problem, device, workspace_limit);
  const std::vector<Candidate> candidates = rank_candidates(scope, order);
  check_kernel_rank(kernel_rank, candidates.size());
  program.aligned = route_of(scope, candidates[kernel_rank]);
  program.kernel = candidates[kernel_rank].describe();
  program.workspace_bytes = workspace_bytes(problem, scope.arithmetic, order.splits);

  const PlanningScope unaligned(problem, device, false, false);
  program.unaligned = route_of(unaligned, rank_candidates(unaligned, order)[0]);
  return program;
}

std::size_t gpu_workspace(const Problem& problem, const DeviceModel& device,
                          std::size_t workspace_limit) {
  return workspace_bytes(problem, choose_arithmetic(problem, device),
                         choose_summation_order(problem, device, workspace_limit).splits);
}

}  // namespace einloom::detail
