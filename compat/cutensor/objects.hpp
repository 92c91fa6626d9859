// What the C interface's opaque pointers point to. None refers to another, so any may go first.
#pragma once

#include <mutex>
#include <variant>

#include "block_sparse.hpp"

struct cutensorHandle {
  einloom::Context context;
  int ordinal;  // -1 for the CPU
};

struct cutensorTensorDescriptor {
  einloom::TensorDescriptor tensor;
};

struct cutensorComputeDescriptor {
  einloom::DataType precision;
  einloom::MathMode mode;
  bool is_plain = false;  // 16F, 16BF, 32F or 64F
};

struct cutensorPlanPreference {
  einloom::PlanPreference preference;
  std::optional<std::int32_t> numbered_algorithm = std::nullopt;
};

namespace einloom::compat {

enum class Form { Contraction, TrinaryContraction, Reduction, Permutation, Binary, Trinary };

// An operation as the client gave it.
struct Statement {
  Form form;
  std::vector<Operand> inputs;  // with the addend last
  Operand output;
  cutensorComputeDescriptor compute;
  Operator with_b = Operator::Add;
  Operator with_c = Operator::Add;
  Padding padding = {};
  DataType scalar_type = DataType::F32;

  // The inputs that are multiplied with each other.
  std::size_t factor_count() const {
    return form == Form::Contraction || form == Form::TrinaryContraction ? inputs.size() - 1 : 0;
  }

  // A contraction's kernels only conjugate, so other operators are applied in a copy of the input.
  bool is_staged(std::size_t input) const;
  Operand as_contracted(std::size_t input) const;

  // Of a trinary contraction, this only copies the addend to the output, and the network follows.
  Operation operation() const;

  NetworkPlan network(const Context& context, const PlanPreference& preference,
                      std::size_t memory_limit) const;
};

DataType element_type_of(cudaDataType_t type);
const cutensorComputeDescriptor& checked_compute(cutensorComputeDescriptor_t compute);

void check_types(const Statement& statement);

// `caller` is an address in the code that creates the operation.
DataType scalar_type_for(const Statement& statement, const void* caller);

Scalar read_scalar(DataType type, const void* value);

}  // namespace einloom::compat

struct cutensorOperationDescriptor {
  std::variant<einloom::compat::Statement, einloom::compat::SparseStatement> statement;
  std::int32_t tag = 0;
  std::array<char, 16> padding_value{};

  // Clients ask before each call, and an estimate takes as long as planning.
  struct Estimate {
    einloom::PlanPreference preference;
    einloom::WorkspacePreference amount;
    int ordinal;
    std::uint64_t bytes;
  };
  std::mutex mutex{};
  std::optional<Estimate> last_estimate{};
};

namespace einloom::compat {

struct DensePlan {
  // A copy of an input, at the start of the workspace.
  struct Stage {
    std::size_t input;
    std::size_t offset;
    Plan plan;
  };

  Statement statement;
  PlanPreference preference;
  std::vector<Stage> stages;
  std::size_t staged_bytes;
  std::variant<Plan, NetworkPlan> work;
  std::optional<Plan> addend_to_output;  // of a trinary contraction

  std::size_t required_workspace() const {
    return staged_bytes +
           std::visit([](const auto& plan) { return plan.required_workspace(); }, work);
  }
};

}  // namespace einloom::compat

struct cutensorPlan {
  cutensorHandle device;
  std::variant<einloom::compat::DensePlan, einloom::BlockPlan> work;
};

namespace einloom::compat {

template <class Work>
const Work& work_of(cutensorHandle_t handle, cutensorPlan_t plan) {
  const auto* work = std::get_if<Work>(&required(plan, "the plan")->work);
  if (work == nullptr) {
    refuse("the plan is for another kind of operation");
  }
  if (plan->device.ordinal != handle->ordinal) {
    refuse("the plan is for another device than the handle", Status::ArchMismatch);
  }
  return *work;
}

}  // namespace einloom::compat
