#include "einloom/plan.hpp"

#include "cuda/profiler_range.hpp"
#include "plan/math_settings.hpp"
#include "plan/plan_cache.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace einloom {
namespace detail {
namespace {

constexpr std::size_t kDefaultWorkspaceLimit = std::size_t{64} << 20;

}  // namespace

void PlanState::run(Form form, const Call& given, const Kernels& kernels) const {
  constexpr std::array<const char*, 6> kFunctions = {"execute()",
                                                     "reduce()",
                                                     "permute()",
                                                     "elementwise() of two inputs",
                                                     "elementwise() of three inputs",
                                                     "its network"};
  const Task& task = *request.task;
  if (form != task.form) {
    reject("this plan's operation is run by ", kFunctions[static_cast<int>(task.form)], ", not by ",
           kFunctions[static_cast<int>(form)]);
  }
  if (!cpu && !gpu) {
    fail(Status::ArchMismatch, "the plan is for sm_", arch(), ", but its context is ",
         context_arch == 0 ? "the CPU" : concat("sm_", context_arch));
  }
  if (!given.gauges.empty() && !task.is_gauged) {
    fail(Status::InternalError, "a plan without code for gauges was given some");
  }
  if (task.pieces.empty()) {
    return;
  }
  const cuda::ProfilerRange range("execute");
  log(LogLevel::Trace, "executing ", task.signature);
  const Call call = checked_call(task, given, workspace_bytes);
  if (cpu) {
    cpu->run(call);
  } else {
    kernels.tuner->launch(task, call, kernels.alike);
  }
}

}  // namespace detail

using detail::Form;

Plan::Plan(const Context& context, const Operation& operation, const PlanPreference& preference,
           std::size_t workspace_limit)
    : state_(detail::Access::plans(context).find_or_make(
          detail::make_request(context, operation, preference, workspace_limit))) {}

Plan::Plan(const Context& context, const Contraction& contraction, const PlanPreference& preference,
           std::size_t workspace_limit)
    : Plan(context, static_cast<const Operation&>(contraction), preference, workspace_limit) {}

void Plan::execute(Scalar alpha, const void* a, const void* b, Scalar beta, const void* c, void* d,
                   Workspace workspace, Stream stream) const {
  state_->run(Form::Contraction, {alpha, 0, beta, {a, b, c, d}, workspace, stream});
}

void Plan::reduce(Scalar alpha, const void* a, Scalar beta, const void* c, void* d,
                  Workspace workspace, Stream stream) const {
  state_->run(Form::Reduction, {alpha, 0, beta, {a, nullptr, c, d}, workspace, stream});
}

void Plan::permute(Scalar alpha, const void* a, void* d, Stream stream) const {
  state_->run(Form::Permutation, {alpha, 0, 0, {a, nullptr, nullptr, d}, {}, stream});
}

void Plan::elementwise(Scalar alpha, const void* a, Scalar gamma, const void* c, void* d,
                       Stream stream) const {
  state_->run(Form::Binary, {alpha, 0, gamma, {a, nullptr, c, d}, {}, stream});
}

void Plan::elementwise(Scalar alpha, const void* a, Scalar beta, const void* b, Scalar gamma,
                       const void* c, void* d, Stream stream) const {
  state_->run(Form::Ternary, {alpha, beta, gamma, {a, b, c, d}, {}, stream});
}

std::size_t Plan::required_workspace() const { return state_->workspace_bytes; }

std::uint64_t Plan::get(PlanAttribute attribute) const {
  from_integer<PlanAttribute>(static_cast<std::int64_t>(attribute));
  return required_workspace();
}

Algorithm Plan::algorithm() const { return state_->algorithm; }
int Plan::gpu_arch() const { return state_->arch(); }
std::string Plan::kernel() const { return state_->kernel(); }
std::string Plan::arithmetic() const {
  return state_->arithmetic.empty() ? "none" : state_->arithmetic;
}

std::vector<KernelCandidate> Plan::candidates() const { return state_->candidates(); }

int Plan::kernel_rank() const {
  return state_->first_rank + static_cast<int>(state_->candidate_in_use());
}

bool Plan::is_tuning() const { return state_->gpu && state_->gpu->is_tuning(); }

std::size_t estimate_workspace(const Context& context, const Operation& operation,
                               const PlanPreference& preference, WorkspacePreference amount) {
  from_integer<WorkspacePreference>(static_cast<std::int64_t>(amount));
  // An algorithm that was asked for by name gets what it needs.
  const bool copies = detail::makes_copies(preference.algorithm());
  const std::size_t limit = copies || amount == WorkspacePreference::Max
                                ? kNoWorkspaceLimit
                                : detail::kDefaultWorkspaceLimit;
  const detail::PlanRequest wanted = detail::make_request(context, operation, preference, limit);
  const std::optional<detail::GpuRequest> request =
      detail::gpu_request_for(detail::Access::gpu(context), wanted);
  return !request || (amount == WorkspacePreference::Min && !copies)
             ? 0
             : detail::workspace_bytes_of(detail::choose_strategies(*wanted.task, *request));
}

std::size_t estimate_workspace(const Context& context, const Contraction& contraction,
                               const PlanPreference& preference, WorkspacePreference amount) {
  return estimate_workspace(context, static_cast<const Operation&>(contraction), preference,
                            amount);
}

}  // namespace einloom
