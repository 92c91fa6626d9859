#include "einloom/plan.hpp"

#include <algorithm>
#include <optional>

#include "cpu/program.hpp"
#include "cuda/gpu.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace einloom {
namespace detail {

// A plan for an architecture that its context cannot run has neither `cpu` nor `gpu`.
struct PlanState {
  std::shared_ptr<const Task> task;
  std::optional<cpu::Program> cpu;
  std::unique_ptr<cuda::LoadedProgram> gpu;
  // Stands in for a plan that chose by itself to make permuted copies, if a call brings no
  // workspace.
  std::unique_ptr<cuda::LoadedProgram> gpu_without_workspace;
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

std::optional<GpuRequest> gpu_request(const Context& context, const Task& task,
                                      const PlanPreference& preference,
                                      std::size_t workspace_limit) {
  const std::optional<DeviceModel> device = target_device(context, preference);
  const Algorithm algorithm = preference.algorithm();
  if ((algorithm == Algorithm::Tgett || algorithm == Algorithm::Ttgt) &&
      (!device || task.form != Form::Contraction)) {
    fail(Status::NotSupported, "the algorithm ", algorithm,
         " applies only to contractions on a GPU; use default or gett");
  }
  if (!device) {
    return std::nullopt;
  }
  return GpuRequest{*device, preference.jit_mode() == JitMode::Default, algorithm,
                    preference.kernel_rank(), workspace_limit};
}

std::shared_ptr<PlanState> new_state(const Context& context, const Operation& operation) {
  auto state = std::make_shared<PlanState>();
  state->task = Access::task(operation);
  state->context_arch = context.gpu_arch();
  return state;
}

void adopt(const Context& context, const GpuProgram& program, int arch, PlanState& state) {
  state.arch = arch;
  state.algorithm = program.algorithm;
  state.workspace_bytes = program.workspace_bytes;
  state.kernel = program.kernel;
  state.arithmetic = program.arithmetic;
  if (const cuda::Gpu* gpu = Access::gpu(context); gpu != nullptr && gpu->runs(arch)) {
    state.gpu = gpu->load(program, arch);
  }
}

std::shared_ptr<const PlanState> make_state(const Context& context, const Operation& operation,
                                            const PlanPreference& preference,
                                            std::size_t workspace_limit) {
  auto state = new_state(context, operation);
  const Task& task = *state->task;
  const std::optional<GpuRequest> request = gpu_request(context, task, preference, workspace_limit);
  if (!request || task.pieces.empty()) {
    check_kernel_rank(preference.kernel_rank(), 1);
  }
  if (!request) {
    const cpu::Program& program = state->cpu.emplace(task);
    state->kernel = program.kernel();
    state->arithmetic = program.arithmetic();
    return state;
  }
  adopt(context, plan_gpu_program(task, *request), request->device.arch, *state);
  if (state->gpu && request->algorithm == Algorithm::Default &&
      state->algorithm != Algorithm::Gett) {
    const GpuRequest in_place{
        .device = request->device, .algorithm = Algorithm::Gett, .workspace_limit = 0};
    state->gpu_without_workspace =
        Access::gpu(context)->load(plan_gpu_program(task, in_place), state->arch);
  }
  return state;
}

void run(const PlanState& state, Form form, const Call& given) {
  constexpr std::array<const char*, 5> kFunctions = {"execute()", "reduce()", "permute()",
                                                     "elementwise() of two inputs",
                                                     "elementwise() of three inputs"};
  const Task& task = *state.task;
  if (form != task.form) {
    reject("this plan's operation is run by ", kFunctions[static_cast<int>(task.form)], ", not by ",
           kFunctions[static_cast<int>(form)]);
  }
  if (!state.cpu && !state.gpu) {
    fail(Status::ArchMismatch, "the plan is for sm_", state.arch, ", but its context is ",
         state.context_arch == 0 ? "the CPU" : concat("sm_", state.context_arch));
  }
  if (task.pieces.empty()) {
    return;
  }
  if (state.gpu_without_workspace && given.workspace.data == nullptr && given.workspace.size == 0) {
    state.gpu_without_workspace->launch(task, checked_call(task, given, 0));
    return;
  }
  const Call call = checked_call(task, given, state.workspace_bytes);
  if (state.cpu) {
    state.cpu->run(call);
  } else {
    state.gpu->launch(task, call);
  }
}

}  // namespace

Plan Access::plan(const Context& context, const Operation& operation, const GpuProgram& program,
                  int arch) {
  auto state = new_state(context, operation);
  adopt(context, program, arch, *state);
  return Plan(std::move(state));
}

}  // namespace detail

using detail::Form;

Plan::Plan(const Context& context, const Operation& operation, const PlanPreference& preference,
           std::size_t workspace_limit)
    : state_(detail::make_state(context, operation, preference, workspace_limit)) {}

Plan::Plan(const Context& context, const Contraction& contraction, const PlanPreference& preference,
           std::size_t workspace_limit)
    : state_(detail::make_state(context, contraction, preference, workspace_limit)) {}

void Plan::execute(Scalar alpha, const void* a, const void* b, Scalar beta, const void* c, void* d,
                   Workspace workspace, Stream stream) const {
  detail::run(*state_, Form::Contraction, {alpha, 0, beta, {a, b, c, d}, workspace, stream});
}

void Plan::reduce(Scalar alpha, const void* a, Scalar beta, const void* c, void* d,
                  Workspace workspace, Stream stream) const {
  detail::run(*state_, Form::Reduction, {alpha, 0, beta, {a, nullptr, c, d}, workspace, stream});
}

void Plan::permute(Scalar alpha, const void* a, void* d, Stream stream) const {
  detail::run(*state_, Form::Permutation, {alpha, 0, 0, {a, nullptr, nullptr, d}, {}, stream});
}

void Plan::elementwise(Scalar alpha, const void* a, Scalar gamma, const void* c, void* d,
                       Stream stream) const {
  detail::run(*state_, Form::Binary, {alpha, 0, gamma, {a, nullptr, c, d}, {}, stream});
}

void Plan::elementwise(Scalar alpha, const void* a, Scalar beta, const void* b, Scalar gamma,
                       const void* c, void* d, Stream stream) const {
  detail::run(*state_, Form::Ternary, {alpha, beta, gamma, {a, b, c, d}, {}, stream});
}

std::size_t Plan::required_workspace() const { return state_->workspace_bytes; }

std::uint64_t Plan::get(PlanAttribute attribute) const {
  from_integer<PlanAttribute>(static_cast<std::int64_t>(attribute));
  return required_workspace();
}

Algorithm Plan::algorithm() const { return state_->algorithm; }
int Plan::gpu_arch() const { return state_->arch; }
std::string Plan::kernel() const { return state_->kernel.empty() ? "none" : state_->kernel; }
std::string Plan::arithmetic() const {
  return state_->arithmetic.empty() ? "none" : state_->arithmetic;
}

std::size_t estimate_workspace(const Context& context, const Operation& operation,
                               const PlanPreference& preference, WorkspacePreference amount) {
  from_integer<WorkspacePreference>(static_cast<std::int64_t>(amount));
  const detail::Task& task = *detail::Access::task(operation);
  // An algorithm that was asked for by name gets what it needs.
  const bool copies =
      preference.algorithm() == Algorithm::Tgett || preference.algorithm() == Algorithm::Ttgt;
  const std::optional<detail::GpuRequest> request = detail::gpu_request(
      context, task, preference,
      copies || amount == WorkspacePreference::Max ? kNoWorkspaceLimit
                                                   : detail::kDefaultWorkspaceLimit);
  return !request || (amount == WorkspacePreference::Min && !copies)
             ? 0
             : detail::gpu_workspace(task, *request);
}

std::size_t estimate_workspace(const Context& context, const Contraction& contraction,
                               const PlanPreference& preference, WorkspacePreference amount) {
  return estimate_workspace(context, static_cast<const Operation&>(contraction), preference,
                            amount);
}

}  // namespace einloom
