// The library's own view into its public handles.
#pragma once

#include "einloom/plan.hpp"
#include "einloom/tensor_map.hpp"

namespace einloom::detail {

struct GpuProgram;

struct Access {
  static const cuda::Gpu* gpu(const Context& context) { return context.gpu_; }
  static const std::shared_ptr<const Task>& task(const Operation& operation) {
    return operation.task_;
  }
  static const auto& description(const TensorMapBuilder& map) { return map.description_; }

  // A plan that runs the given program on the context's GPU. For tests and tuning tools.
  static Plan plan(const Context& context, const Operation& operation, const GpuProgram& program,
                   int arch);
};

}  // namespace einloom::detail
