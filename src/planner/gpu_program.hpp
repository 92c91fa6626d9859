// Joins what the families write for a task's strategies into one program.
#pragma once

#include "planner/strategy.hpp"

namespace einloom::detail {

// Throws if the kernel rank is past the last candidate.
GpuProgram write_program(const Task& task, const std::vector<Strategy>& strategies,
                         const GpuRequest& request);

// For the main kernel of the first piece, by rank.
std::vector<ListedKernel> list_candidates(const Task& task, const std::vector<Strategy>& strategies,
                                          GpuRequest request);

inline GpuProgram plan_gpu_program(const Task& task, const GpuRequest& request) {
  return write_program(task, choose_strategies(task, request), request);
}

}  // namespace einloom::detail
