#include "einloom/plan.hpp"

#include <algorithm>
#include <optional>

#include "cpu/contraction.hpp"
#include "cuda/gpu.hpp"
#include "plan/access.hpp"
#include "support/fail.hpp"

namespace einloom {
namespace detail {

// A plan for an architecture that its context cannot run has neither `cpu` nor `gpu`.
struct PlanState {
  std::shared_ptr<const Problem> problem;
  std::optional<cpu::Contraction> cpu;
  std::unique_ptr<cuda::LoadedProgram> gpu;
  Algorithm algorithm = Algorithm::Gett;
  int arch = 0;
  int context_arch = 0;
  std::size_t workspace_bytes = 0;
  std::string kernel;
  std::string arithmetic;
};

namespace {

constexpr std::size_t kDefaultWorkspaceLimit = std::size_t{64} << 20;

// Nothing for a plan on the CPU.
std::optional<DeviceModel> target_device(const Context& context, const PlanPreference& preference) {
  const cuda::Gpu* gpu = Access::gpu(context);
  const int arch = preference.gpu_arch() != 0 ? preference.gpu_arch() : context.gpu_arch();
  if (arch == 0) {
    return std::nullopt;
  }
  if (gpu == nullptr || !gpu->runs(arch)) {
    return typical_device(arch);
  }
  DeviceModel device = gpu->model();
  if (arch != device.arch) {
    device.arch = arch;
    device.shared_bytes_per_sm =
        std::min(device.shared_bytes_per_sm, typical_device(arch).shared_bytes_per_sm);
  }
  return device;
}

std::shared_ptr<const PlanState> make_state(const Context& context, const Contraction& contraction,
                                            const PlanPreference& preference,
                                            std::size_t workspace_limit) {
  auto state = std::make_shared<PlanState>();
  state->problem = Access::problem(contraction);
  state->context_arch = context.gpu_arch();
  const std::optional<DeviceModel> device = target_device(context, preference);
  if (!device) {
    check_kernel_rank(preference.kernel_rank(), 1);
    const cpu::Contraction& planned = state->cpu.emplace(*state->problem);
    state->kernel = planned.kernel();
    state->arithmetic = planned.arithmetic();
    return state;
  }
  const bool jit = preference.jit_mode() == JitMode::Default;
  const GpuProgram program =
      plan_gpu_program(*state->problem, *device, jit, preference.kernel_rank(), workspace_limit);
  state->arch = device->arch;
  state->workspace_bytes = program.workspace_bytes;
  state->kernel = program.kernel;
  state->arithmetic = program.arithmetic;
  if (const cuda::Gpu* gpu = Access::gpu(context); gpu != nullptr && gpu->runs(device->arch)) {
    state->gpu = gpu->load(program, device->arch, jit);
  }
  return state;
}

}  // namespace
}  // namespace detail

Plan::Plan(const Context& context, const Contraction& contraction, const PlanPreference& preference,
           std::size_t workspace_limit)
    : state_(detail::make_state(context, contraction, preference, workspace_limit)) {}

void Plan::execute(Scalar alpha, const void* a, const void* b, Scalar beta, const void* c, void* d,
                   Workspace workspace, Stream stream) const {
  const detail::PlanState& state = *state_;
  const detail::Problem& problem = *state.problem;
  if (!state.cpu && !state.gpu) {
    detail::fail(Status::ArchMismatch, "the plan is for sm_", state.arch, ", but its context is ",
                 state.context_arch == 0 ? "the CPU" : detail::concat("sm_", state.context_arch));
  }
  if (problem.empty_output) {
    return;
  }
  const detail::Call call{problem.empty_sum ? 0 : alpha, beta, {a, b, c, d}, workspace, stream};
  detail::check_call(problem, call, state.workspace_bytes);
  if (state.cpu) {
    state.cpu->run(call);
  } else {
    state.gpu->launch(problem, call);
  }
}

std::size_t Plan::required_workspace() const { return state_->workspace_bytes; }

std::uint64_t Plan::get(PlanAttribute attribute) const {
  from_integer<PlanAttribute>(static_cast<std::int64_t>(attribute));
  return required_workspace();
}

Algorithm Plan::algorithm() const { return state_->algorithm; }
int Plan::gpu_arch() const { return state_->arch; }
std::string Plan::kernel() const { return state_->kernel; }
std::string Plan::arithmetic() const { return state_->arithmetic; }

std::size_t estimate_workspace(const Context& context, const Contraction& contraction,
                               const PlanPreference& preference, WorkspacePreference amount) {
  from_integer<WorkspacePreference>(static_cast<std::int64_t>(amount));
  const std::optional<detail::DeviceModel> device = detail::target_device(context, preference);
  if (!device || amount == WorkspacePreference::Min) {
    return 0;
  }
  return detail::gpu_workspace(
      *detail::Access::problem(contraction), *device,
      amount == WorkspacePreference::Max ? kNoWorkspaceLimit : detail::kDefaultWorkspaceLimit);
}

}  // namespace einloom
