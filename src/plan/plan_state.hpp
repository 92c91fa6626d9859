// What the copies of a Plan, and the plan cache, share.
#pragma once

#include <atomic>
#include <optional>

#include "cpu/program.hpp"
#include "plan/plan_request.hpp"
#include "plan/structures.hpp"
#include "planner/strategy.hpp"

namespace einloom::detail {

// How far compiled kernels have replaced a plan's built-in ones; see takeover.hpp.
struct Takeover {
  Succession succession;         // by its fully specialized kernels
  bool declines_slowly = false;  // those do

  std::once_flag finds_structure;
  std::shared_ptr<Structure> structure;
  std::atomic<bool> loads_structure_kernel = false;
  Tuner::Candidates with_structure_kernel;  // set once, by whoever loads it
  std::atomic<bool> has_structure_kernel = false;
};

// What one execution on a GPU chooses from.
struct Kernels {
  Tuner* tuner;
  const Tuner::Candidates* alike = nullptr;  // which run in place of the tuner's own
  bool declines_slowly = false;
};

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

  mutable Takeover takeover;

  Kernels own_kernels() const { return {gpu.get(), nullptr, declines_slowly}; }

  // Checks the call first.
  void run(Form form, const Call& given, const Kernels& kernels) const;
  void run(Form form, const Call& given) const { run(form, given, own_kernels()); }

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
