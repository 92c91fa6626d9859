#include "plan/plan_state.hpp"

#include <algorithm>

#include "cuda/jit.hpp"
#include "cuda/profiler_range.hpp"
#include "planner/gpu_program.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace einloom::detail {
namespace {

using Candidates = Tuner::Candidates;

std::optional<DeviceModel> target_device(const cuda::Gpu* gpu, int arch) {
  if (arch == 0) {
    return gpu != nullptr ? std::optional(gpu->model()) : std::nullopt;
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

GpuProgram plan_with_rank(const PlanState& state, GpuRequest request, int rank) {
  request.kernel_rank = rank;
  return write_program(*state.request.task, state.strategies, request);
}

std::optional<int> find_rank(const std::vector<ListedKernel>& all, const KernelChoice& choice) {
  const auto is_meant = [&](const ListedKernel& listed) { return choice.key.names(listed.key); };
  if (choice.rank < std::ssize(all) && is_meant(all[choice.rank])) {
    return choice.rank;
  }
  const auto found = std::find_if(all.begin(), all.end(), is_meant);
  return found != all.end() ? std::optional<int>(found - all.begin()) : std::nullopt;
}

// Another release's choice may lie beyond this one's usual search.
bool adopt_tuned_kernel(const KernelChoice& tuned, PlanState& state) {
  GpuRequest request = *state.gpu_request;
  for (const Algorithm search : {request.algorithm, Algorithm::DefaultPatient}) {
    request.algorithm = search;
    const std::vector<ListedKernel> all =
        list_candidates(*state.request.task, state.strategies, request);
    if (const std::optional<int> rank = find_rank(all, tuned)) {
      state.gpu_request = request;
      state.first_rank = *rank;
      state.tuned_kernels = {all[*rank]};
      return true;
    }
  }
  return false;
}

void choose_tuned_kernels(const std::optional<KernelChoice>& tuned, bool runs, PlanState& state) {
  if (tuned && adopt_tuned_kernel(*tuned, state)) {
    return;
  }
  const std::vector<ListedKernel> all =
      list_candidates(*state.request.task, state.strategies, *state.gpu_request);
  if (tuned) {
    log(LogLevel::Warning, "this release lacks the tuned kernel ", tuned->kernel, "; tuning again");
  }
  const int count = runs ? state.request.preference.incremental_count() : 0;
  for (int i = 0; i < count && state.first_rank + i < std::ssize(all); ++i) {
    state.tuned_kernels.push_back(all[state.first_rank + i]);
  }
}

// An execution must not compile, so all candidates are made ready now, on several threads.
Candidates load_candidates(const cuda::Gpu& gpu, const PlanState& state, const GpuRequest& request,
                           GpuProgram first) {
  Candidates loaded(std::max<std::size_t>(state.tuned_kernels.size(), 1));
  in_parallel(loaded.size(), request.jit, [&](std::size_t i) {
    const int rank = state.first_rank + static_cast<int>(i);
    loaded[i] =
        gpu.load(i == 0 ? std::move(first) : plan_with_rank(state, request, rank), state.arch());
  });
  return loaded;
}

void describe(const GpuProgram& program, PlanState& state) {
  state.algorithm = program.algorithm;
  state.workspace_bytes = program.workspace_bytes;
  state.first_kernel = program.kernel;
  state.arithmetic = program.arithmetic;
  state.predicted_seconds = program.predicted_seconds;
  state.declines_slowly = program.steps.size() == 1 && program.steps[0].declines_slowly;
}

// Such a plan only informs, so it is made without a compiler too.
void precompile_if_possible(const GpuProgram& program, int arch) {
  try {
    cuda::precompile(program, arch);
  } catch (const Error& error) {
    if (error.status() != Status::NotSupported) {
      throw;
    }
    log(LogLevel::Warning, "the plan's kernels are not compiled: ", error.what());
  }
}

void plan_for_gpu(const cuda::Gpu* gpu, const std::optional<KernelChoice>& tuned,
                  PlanState& state) {
  const Task& task = *state.request.task;
  const GpuRequest& request = *state.gpu_request;
  const bool runs = gpu != nullptr && gpu->runs(state.arch());
  state.strategies = choose_strategies(task, request);
  if (request.tunes) {
    choose_tuned_kernels(tuned, runs, state);
  }
  GpuProgram program = plan_with_rank(state, request, state.first_rank);
  describe(program, state);
  if (!runs) {
    if (request.jit) {
      precompile_if_possible(program, state.arch());
    }
    return;
  }
  state.gpu =
      std::make_unique<Tuner>(*gpu, load_candidates(*gpu, state, request, std::move(program)),
                              request.tunes ? task.signature : "");
}

std::shared_ptr<PlanState> new_state(const cuda::Gpu* gpu, const PlanRequest& request) {
  auto state = std::make_shared<PlanState>();
  state->request = request;
  state->gpu_request = gpu_request_for(gpu, request);
  state->context_arch = gpu != nullptr ? gpu->model().arch : 0;
  state->first_rank = request.preference.kernel_rank();
  return state;
}

}  // namespace

std::string PlanState::kernel() const {
  const std::string& text =
      gpu ? gpu->candidates()[candidate_in_use()]->program().kernel : first_kernel;
  return text.empty() ? "none" : text;
}

std::vector<KernelCandidate> PlanState::candidates() const {
  if (!gpu_request || strategies.empty()) {
    return {{kernel(), "", "", std::nullopt, std::nullopt}};
  }
  std::vector<KernelCandidate> all;
  for (ListedKernel& listed : list_candidates(*request.task, strategies, *gpu_request)) {
    all.push_back(std::move(listed.description));
  }
  for (std::size_t i = 0; gpu && i < gpu->candidates().size(); ++i) {
    all[first_rank + i].measured_seconds = gpu->measured_seconds(i);
  }
  return all;
}

std::optional<KernelChoice> PlanState::tuned_choice() const {
  if (tuned_kernels.empty() || (gpu && gpu->is_tuning())) {
    return std::nullopt;
  }
  const std::size_t index = candidate_in_use();
  const ListedKernel& chosen = tuned_kernels[index];
  return KernelChoice{first_rank + static_cast<int>(index), chosen.key, chosen.description.kernel};
}

std::optional<GpuRequest> gpu_request_for(const cuda::Gpu* gpu, const PlanRequest& request) {
  const PlanPreference& preference = request.preference;
  const std::optional<DeviceModel> device = target_device(gpu, preference.gpu_arch());
  const Algorithm algorithm = preference.algorithm();
  if (makes_copies(algorithm) && (!device || request.task->form != Form::Contraction)) {
    fail(Status::NotSupported, "the algorithm ", algorithm,
         " applies only to contractions on a GPU; use default or gett, or default_patient");
  }
  if (!device) {
    return std::nullopt;
  }
  return GpuRequest{*device,
                    preference.jit_mode() == JitMode::Default,
                    algorithm,
                    preference.kernel_rank(),
                    request.workspace_limit,
                    preference.autotune_mode() == AutotuneMode::Incremental,
                    false,
                    MathRequest::of(preference)};
}

std::shared_ptr<const PlanState> make_state(const cuda::Gpu* gpu, const PlanRequest& request,
                                            const std::optional<KernelChoice>& tuned) {
  const cuda::ProfilerRange range("plan");
  auto state = new_state(gpu, request);
  if (!state->gpu_request || request.task->pieces.empty()) {
    check_kernel_rank(state->first_rank, 1);
  }
  if (state->gpu_request) {
    plan_for_gpu(gpu, tuned, *state);
  } else {
    const cpu::Program& program = state->cpu.emplace(*request.task);
    state->first_kernel = program.kernel();
    state->arithmetic = program.arithmetic();
  }
  log(LogLevel::Info, "planned ", request.task->signature, ": ", state->algorithm, ", ",
      state->first_kernel, ", ", state->workspace_bytes, " bytes of workspace");
  return state;
}

Plan Access::plan(const Context& context, const Operation& operation, const GpuProgram& program,
                  int arch) {
  const cuda::Gpu& device = *gpu(context);
  auto state = new_state(&device, {task(operation), {}, program.workspace_bytes});
  describe(program, *state);
  Candidates only;
  only.push_back(device.load(program, arch));
  state->gpu = std::make_unique<Tuner>(device, std::move(only), "");
  return Plan(std::move(state));
}

}  // namespace einloom::detail
