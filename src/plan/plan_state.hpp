// What the copies of a Plan, and the plan cache, share.
#pragma once

#include <atomic>
#include <optional>

#include "cpu/program.hpp"
#include "plan/plan_request.hpp"
#include "plan/tuner.hpp"
#include "planner/strategy.hpp"

namespace einloom::detail {

// A plan for an architecture that its context cannot run has neither `cpu` nor `gpu`.
struct PlanState {
  PlanRequest request;
  std::optional<GpuRequest> gpu_request;
  std::vector<Strategy> strategies;  // by piece, with a GPU request
  int context_arch = 0;

  std::optional<cpu::Program> cpu;
  std::unique_ptr<Tuner> gpu;

  // Of the first candidate. The others differ only in their kernel and its time.
  int first_rank = 0;
  Algorithm algorithm = Algorithm::Gett;
  std::size_t workspace_bytes = 0;
  std::string first_kernel;
  std::string arithmetic;
  double predicted_seconds = 0;
  bool declines_slowly = false;  // it is one such GpuStep

  // The main kernels from `first_rank` on, if the plan is tuned here or was in a file.
  std::vector<ListedKernel> tuned_kernels;

  // For takeover.cpp. A plan whose kernels failed to compile stays handed over.
  mutable std::atomic<std::uint64_t> einsum_calls = 0;
  mutable std::atomic<bool> is_handed_over = false;
  mutable std::shared_ptr<const PlanState> successor;  // set once, by whoever has it handed over
  mutable std::atomic<bool> has_successor = false;

  // Checks the call first.
  void run(Form form, const Call& given) const;

  int arch() const { return gpu_request ? gpu_request->device.arch : 0; }
  std::size_t candidate_in_use() const { return gpu ? gpu->fastest() : 0; }
  std::string kernel() const;
  std::vector<KernelCandidate> candidates() const;

  // Nothing unless tuning has ended.
  std::optional<KernelChoice> tuned_choice() const;
};

// Nothing for a plan on the CPU. `gpu` is the context's, or null.
std::optional<GpuRequest> gpu_request_for(const cuda::Gpu* gpu, const PlanRequest& request);

// Plans, compiles and loads. `tuned` takes the place of tuning, if this release still has that
// kernel.
std::shared_ptr<const PlanState> make_state(const cuda::Gpu* gpu, const PlanRequest& request,
                                            const std::optional<KernelChoice>& tuned);

}  // namespace einloom::detail
