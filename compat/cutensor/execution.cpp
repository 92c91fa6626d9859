// The functions that run plans.
#include <array>
#include <utility>

#include "objects.hpp"

using namespace einloom;
using namespace einloom::compat;

namespace {

// One call of a plan that is known to be of the right form, on the right device.
class Execution {
 public:
  Execution(cutensorHandle_t handle, cutensorPlan_t plan, Form form, Workspace workspace = {})
      : context_(handle->context), plan_(work_of<DensePlan>(handle, plan)), workspace_(workspace) {
    if (plan_.statement.form != form) {
      refuse("the plan is for another kind of operation");
    }
    if (workspace.data == nullptr && workspace.size != 0 && plan_.required_workspace() != 0) {
      refuse("the workspace is null, but its size is not 0");
    }
    // A single operation can do without any.
    const bool may_lack = workspace.size == 0 && plan_.stages.empty() && !plan_.addend_to_output;
    if (workspace.size < plan_.required_workspace() && !may_lack) {
      refuse("the plan needs " + std::to_string(plan_.required_workspace()) +
                 " bytes of workspace but was given " + std::to_string(workspace.size),
             Status::InsufficientWorkspace);
    }
  }

  const DensePlan& plan() const { return plan_; }
  Scalar factor(const void* value) const { return read_scalar(plan_.statement.scalar_type, value); }

  Plan operation() const {
    if (workspace_.size >= plan_.required_workspace()) {
      return std::get<Plan>(plan_.work);
    }
    log(Channel::Hints, "a plan without its workspace", "a slower kernel runs");
    return {context_, plan_.statement.operation(),
            PlanPreference()
                .set_math_mode(plan_.preference.math_mode())
                .set_gpu_arch(plan_.preference.gpu_arch()),
            0};
  }

  // Where the inputs lie once their operators are applied.
  std::array<const void*, 3> staged(std::array<const void*, 3> inputs, Scalar alpha,
                                    Stream stream) const {
    for (const DensePlan::Stage& stage : plan_.stages) {
      if (alpha != 0.0) {
        void* copy = static_cast<char*>(workspace_.data) + stage.offset;
        stage.plan.permute(1, std::exchange(inputs[stage.input], copy), copy, stream);
      }
    }
    return inputs;
  }

  Workspace scratch() const {
    return {static_cast<char*>(workspace_.data) + plan_.staged_bytes,
            workspace_.size - plan_.staged_bytes};
  }

 private:
  const Context& context_;
  const DensePlan& plan_;
  Workspace workspace_;
};

}  // namespace

cutensorStatus_t cutensorContract(cutensorHandle_t handle, cutensorPlan_t plan, const void* alpha,
                                  const void* a, const void* b, const void* beta, const void* c,
                                  void* d, void* workspace, uint64_t workspace_bytes,
                                  cudaStream_t stream) {
  return guarded(__func__, handle, [&] {
    const Execution call(handle, plan, Form::Contraction, {workspace, workspace_bytes});
    const auto inputs = call.staged({a, b}, call.factor(alpha), stream);
    call.operation().execute(call.factor(alpha), inputs[0], inputs[1], call.factor(beta), c, d,
                             call.scratch(), stream);
  });
}

cutensorStatus_t cutensorContractTrinary(cutensorHandle_t handle, cutensorPlan_t plan,
                                         const void* alpha, const void* a, const void* b,
                                         const void* c, const void* beta, const void* d, void* e,
                                         void* workspace, uint64_t workspace_bytes,
                                         cudaStream_t stream) {
  return guarded(__func__, handle, [&] {
    const Execution call(handle, plan, Form::TrinaryContraction, {workspace, workspace_bytes});
    const Operand& addend = call.plan().statement.inputs.back();
    const Operand& output = call.plan().statement.output;
    const Scalar of_product = call.factor(alpha);
    Scalar of_output = call.factor(beta);
    if (of_product != 0.0 && (a == nullptr || b == nullptr || c == nullptr)) {
      refuse("the pointer to an input is null");
    }
    const auto inputs = call.staged({a, b, c}, of_product, stream);
    const bool is_in_place = d == e && addend.op == Operator::Identity &&
                             addend.tensor == output.tensor && addend.labels == output.labels;
    if (of_output != 0.0 && !is_in_place) {
      call.plan().addend_to_output->permute(std::exchange(of_output, 1), d, e, stream);
    }
    std::get<NetworkPlan>(call.plan().work)
        .update(of_product, inputs, of_output, e, call.scratch(), stream);
  });
}

cutensorStatus_t cutensorReduce(cutensorHandle_t handle, cutensorPlan_t plan, const void* alpha,
                                const void* a, const void* beta, const void* c, void* d,
                                void* workspace, uint64_t workspace_bytes, cudaStream_t stream) {
  return guarded(__func__, handle, [&] {
    const Execution call(handle, plan, Form::Reduction, {workspace, workspace_bytes});
    call.operation().reduce(call.factor(alpha), a, call.factor(beta), c, d, call.scratch(), stream);
  });
}

cutensorStatus_t cutensorPermute(cutensorHandle_t handle, cutensorPlan_t plan, const void* alpha,
                                 const void* a, void* b, cudaStream_t stream) {
  return guarded(__func__, handle, [&] {
    const Execution call(handle, plan, Form::Permutation);
    call.operation().permute(call.factor(alpha), a, b, stream);
  });
}

cutensorStatus_t cutensorElementwiseBinaryExecute(cutensorHandle_t handle, cutensorPlan_t plan,
                                                  const void* alpha, const void* a,
                                                  const void* gamma, const void* c, void* d,
                                                  cudaStream_t stream) {
  return guarded(__func__, handle, [&] {
    const Execution call(handle, plan, Form::Binary);
    call.operation().elementwise(call.factor(alpha), a, call.factor(gamma), c, d, stream);
  });
}

cutensorStatus_t cutensorElementwiseTrinaryExecute(cutensorHandle_t handle, cutensorPlan_t plan,
                                                   const void* alpha, const void* a,
                                                   const void* beta, const void* b,
                                                   const void* gamma, const void* c, void* d,
                                                   cudaStream_t stream) {
  return guarded(__func__, handle, [&] {
    const Execution call(handle, plan, Form::Trinary);
    call.operation().elementwise(call.factor(alpha), a, call.factor(beta), b, call.factor(gamma), c,
                                 d, stream);
  });
}
