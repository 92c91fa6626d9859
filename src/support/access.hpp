// The library's own view into its public handles.
#pragma once

#include "einloom/block_plan.hpp"
#include "einloom/plan.hpp"
#include "einloom/tensor_map.hpp"

namespace einloom::detail {

struct GpuProgram;
struct Group;

struct Access {
  static const cuda::Gpu* gpu(const Context& context) { return context.gpu_; }
  static PlanCache& plans(const Context& context) { return *context.plans_; }
  static const PlanState& state(const Plan& plan) { return *plan.state_; }
  static const std::shared_ptr<const Task>& task(const Operation& operation) {
    return operation.task_;
  }
  static const auto& description(const TensorMapBuilder& map) { return map.description_; }
  static bool is_disjoint(const BlockTensorDescriptor& tensor) { return tensor.is_disjoint_; }

  // For blocks that the library has placed itself, and so need not check.
  static BlockTensorDescriptor as_disjoint(BlockTensorDescriptor tensor) {
    tensor.is_disjoint_ = true;
    return tensor;
  }

  // A Contraction that may also mix FP16 and FP32, or without `b` a Reduction.
  static Operation network_step(const Operand& a, const Operand* b, const Operand& d,
                                bool is_gauged);
  static Operation network_group(Group group);

  // With the context's math settings in place of those that are not set.
  static PlanPreference completed(PlanPreference preference, const Context& context);

  // For tests and tuning tools: a context on any Gpu, and a plan that runs the given program.
  static Context context(const cuda::Gpu& gpu) { return Context(&gpu); }
  static Plan plan(const Context& context, const Operation& operation, const GpuProgram& program,
                   int arch);
  static BlockPlan plan(std::shared_ptr<const blocks::PlanState> state) {
    return BlockPlan(std::move(state));
  }
};

}  // namespace einloom::detail
