// The launches that together serve every call of one plan.
#pragma once

#include <optional>
#include <string>

#include "planner/launches.hpp"

namespace einloom::detail {

struct GpuProgram {
  // A tile kernel, and the kernel that adds its splits or, if alpha is 0, stands in for it.
  struct Route {
    std::optional<TileLaunch> tile;
    FinishLaunch finish;

    bool runs_tile(const Call& call) const { return tile && call.touches(kA); }
    bool runs_finish(const Call& call) const {
      return !runs_tile(call) || finish.layout.splits > 0;
    }
  };

  Route aligned;
  // A built-in kernel with the same summation order, for pointers that `aligned` does not accept.
  Route unaligned;
  std::size_t workspace_bytes = 0;
  std::string kernel;
  std::string arithmetic;

  bool needs_unaligned_route(const Problem& problem, const Call& call) const {
    return aligned.runs_tile(call) && !aligned.tile->accepts(problem, call);
  }
};

// Throws if `kernel_rank` is past the last candidate.
GpuProgram plan_gpu_program(const Problem& problem, const DeviceModel& device, bool jit,
                            int kernel_rank, std::size_t workspace_limit);

std::size_t gpu_workspace(const Problem& problem, const DeviceModel& device,
                          std::size_t workspace_limit);

void check_kernel_rank(int kernel_rank, std::size_t candidates);

}  // namespace einloom::detail
