// Preferences, workspace estimates and plans.
#include "objects.hpp"

using namespace einloom;
using namespace einloom::compat;

namespace {

constexpr std::size_t kStageAlignment = 256;
constexpr std::size_t kDefaultNetworkScratch = std::size_t{64} << 20;

void set(cutensorPlanPreference& target, PlanPreferenceAttribute attribute, std::int32_t value) {
  if (attribute != PlanPreferenceAttribute::Algorithm) {
    target.preference.set(attribute, value);
    return;
  }
  target.preference.set(attribute, value < 0 ? value : CUTENSOR_ALGO_GETT);
  target.numbered_algorithm = value < 0 ? std::nullopt : std::optional(value);
}

PlanPreference preference_for(const Statement& statement, cutensorPlanPreference_t given) {
  PlanPreference preference = given != nullptr ? given->preference : PlanPreference();
  if (given != nullptr && given->numbered_algorithm) {
    preference.set_kernel_rank(*given->numbered_algorithm);
  }
  return preference.set_math_mode(statement.compute.mode);
}

std::size_t stage_bytes(const Statement& statement, std::size_t input) {
  const TensorDescriptor& tensor = statement.inputs[input].tensor;
  const std::size_t bytes = tensor.element_count() * size_of(tensor.type());
  return statement.is_staged(input)
             ? (bytes - 1) / kStageAlignment * kStageAlignment + kStageAlignment
             : 0;
}

std::size_t staged_bytes(const Statement& statement) {
  std::size_t bytes = 0;
  for (std::size_t input = 0; input < statement.factor_count(); ++input) {
    bytes += stage_bytes(statement, input);
  }
  return bytes;
}

std::size_t estimate(const Context& context, const Statement& statement, PlanPreference preference,
                     WorkspacePreference amount) {
  if (statement.form != Form::TrinaryContraction) {
    return estimate_workspace(context, statement.operation(), preference, amount);
  }
  // The workspace is the same for every kernel, so none need be compiled.
  preference.set_jit_mode(JitMode::None).set_kernel_rank(0).set_autotune_mode(AutotuneMode::None);
  const NetworkPlan fastest = statement.network(context, preference, kNoWorkspaceLimit);
  const bool needs_copies =
      preference.algorithm() == Algorithm::Tgett || preference.algorithm() == Algorithm::Ttgt;
  if (amount == WorkspacePreference::Max || needs_copies) {
    return fastest.required_workspace();
  }
  const std::size_t scratch = amount == WorkspacePreference::Min ? 0 : kDefaultNetworkScratch;
  return std::min(fastest.required_workspace(), fastest.intermediate_bytes() + scratch);
}

DensePlan make_plan(const cutensorHandle& device, const Statement& statement,
                    const PlanPreference& preference, std::size_t limit) {
  const Context& context = device.context;
  const PlanPreference plain = PlanPreference().set_gpu_arch(preference.gpu_arch());
  std::vector<DensePlan::Stage> stages;
  std::size_t staged = 0;
  for (std::size_t input = 0; input < statement.factor_count(); ++input) {
    if (statement.is_staged(input)) {
      const Permutation copy(statement.inputs[input], statement.as_contracted(input));
      stages.push_back({input, staged, Plan(context, copy, plain)});
      staged += stage_bytes(statement, input);
    }
  }
  if (limit < staged) {
    refuse("applying the inputs' operators needs " + std::to_string(staged) + " bytes of workspace",
           Status::InsufficientWorkspace);
  }
  if (statement.form == Form::TrinaryContraction) {
    return {statement,
            preference,
            stages,
            staged,
            statement.network(context, preference, limit - staged),
            Plan(context, statement.operation(), plain)};
  }
  return {statement,
          preference,
          stages,
          staged,
          Plan(context, statement.operation(), preference, limit - staged),
          std::nullopt};
}

// JIT is only a permission. The operation is known to be valid, so what is refused is the
// preference.
DensePlan make_possible_plan(const cutensorHandle& device, const Statement& statement,
                             PlanPreference preference, std::size_t limit) {
  try {
    return make_plan(device, statement, preference, limit);
  } catch (const Error& error) {
    if (error.status() == Status::NotSupported && preference.jit_mode() == JitMode::Default) {
      log(Channel::Hints, "cutensorCreatePlan", std::string("no JIT: ") + error.what());
      return make_possible_plan(device, statement, preference.set_jit_mode(JitMode::None), limit);
    }
    if (error.status() == Status::InvalidValue && preference.kernel_rank() != 0) {
      refuse(error.what(), Status::NotSupported);
    }
    throw;
  }
}

void log_plan(const DensePlan& plan) {
  const auto* single = std::get_if<Plan>(&plan.work);
  if (is_logged(Channel::Plans)) {
    log(Channel::Plans, "cutensorCreatePlan",
        single != nullptr ? single->kernel() + "; " + single->arithmetic() : "a network");
  }
  if (is_logged(Channel::Explanations)) {
    log(Channel::Explanations, "cutensorCreatePlan",
        std::visit([](const auto& work) { return work.explain(); }, plan.work));
  }
}

}  // namespace

cutensorStatus_t cutensorCreatePlanPreference(cutensorHandle_t handle,
                                              cutensorPlanPreference_t* preference,
                                              cutensorAlgo_t algorithm, cutensorJitMode_t jit) {
  return guarded(__func__, handle, [&] {
    *required(preference, "the place for the preference") = nullptr;
    cutensorPlanPreference made{};
    set(made, PlanPreferenceAttribute::Algorithm, algorithm);
    set(made, PlanPreferenceAttribute::JitMode, jit);
    *preference = new cutensorPlanPreference(made);
  });
}

cutensorStatus_t cutensorPlanPreferenceSetAttribute(cutensorHandle_t handle,
                                                    cutensorPlanPreference_t preference,
                                                    cutensorPlanPreferenceAttribute_t attribute,
                                                    const void* value, size_t bytes) {
  return guarded(__func__, handle, [&] {
    std::int32_t number = 0;
    copy_attribute(&number, value, bytes, sizeof(number));
    set(*required(preference, "the preference"), from_integer<PlanPreferenceAttribute>(attribute),
        number);
  });
}

cutensorStatus_t cutensorPlanPreferenceGetAttribute(cutensorHandle_t handle,
                                                    cutensorPlanPreference_t preference,
                                                    cutensorPlanPreferenceAttribute_t attribute,
                                                    void* value, size_t bytes) {
  return guarded(__func__, handle, [&] {
    std::int32_t number = required(preference, "the preference")
                              ->preference.get(from_integer<PlanPreferenceAttribute>(attribute));
    if (attribute == CUTENSOR_PLAN_PREFERENCE_ALGO) {
      number = preference->numbered_algorithm.value_or(number);
    }
    copy_attribute(value, &number, bytes, sizeof(number));
  });
}

cutensorStatus_t cutensorDestroyPlanPreference(cutensorPlanPreference_t preference) {
  return guarded(__func__, [&] { delete preference; });
}

cutensorStatus_t cutensorEstimateWorkspaceSize(cutensorHandle_t handle,
                                               cutensorOperationDescriptor_t operation,
                                               cutensorPlanPreference_t preference,
                                               cutensorWorksizePreference_t amount,
                                               uint64_t* bytes) {
  return guarded(__func__, handle, [&] {
    required(operation, "the operation");
    required(bytes, "the place for the size");
    if (const auto* sparse = std::get_if<SparseStatement>(&operation->statement)) {
      *bytes = sparse->plan(*handle, kNoWorkspaceLimit).required_workspace();
      return;
    }
    const auto& statement = std::get<Statement>(operation->statement);
    const PlanPreference wanted = preference_for(statement, preference);
    const auto how_much = from_integer<WorkspacePreference>(amount);
    const std::lock_guard lock(operation->mutex);
    auto& last = operation->last_estimate;
    if (!last || last->preference != wanted || last->amount != how_much ||
        last->ordinal != handle->ordinal) {
      last = {wanted, how_much, handle->ordinal,
              staged_bytes(statement) + estimate(handle->context, statement, wanted, how_much)};
    }
    *bytes = last->bytes;
  });
}

cutensorStatus_t cutensorCreatePlan(cutensorHandle_t handle, cutensorPlan_t* plan,
                                    cutensorOperationDescriptor_t operation,
                                    cutensorPlanPreference_t preference, uint64_t workspace_limit) {
  return guarded(__func__, handle, [&] {
    *required(plan, "the place for the plan") = nullptr;
    if (const auto* sparse =
            std::get_if<SparseStatement>(&required(operation, "the operation")->statement)) {
      const BlockPlan made = sparse->plan(*handle, workspace_limit);
      if (is_logged(Channel::Plans)) {
        log(Channel::Plans, "cutensorCreatePlan", made.explain());
      }
      *plan = new cutensorPlan{*handle, made};
      return;
    }
    const auto& statement = std::get<Statement>(operation->statement);
    DensePlan made = make_possible_plan(*handle, statement, preference_for(statement, preference),
                                        workspace_limit);
    log_plan(made);
    *plan = new cutensorPlan{*handle, std::move(made)};
  });
}

cutensorStatus_t cutensorPlanGetAttribute(cutensorHandle_t handle, cutensorPlan_t plan,
                                          cutensorPlanAttribute_t attribute, void* value,
                                          size_t bytes) {
  return guarded(__func__, handle, [&] {
    from_integer<PlanAttribute>(attribute);
    const std::uint64_t needed =
        std::visit([](const auto& work) { return work.required_workspace(); },
                   required(plan, "the plan")->work);
    copy_attribute(value, &needed, bytes, sizeof(needed));
  });
}

cutensorStatus_t cutensorDestroyPlan(cutensorPlan_t plan) {
  return guarded(__func__, [&] { delete plan; });
}
