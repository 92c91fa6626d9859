#include <iostream>

#include "cases.hpp"
#include "commands.hpp"
#include "npy.hpp"

namespace einloom::cli {
namespace {

// The library takes inputs of one precision. A real input stays real, which halves the work.
HostArray with_precision_of(DataType result, HostArray array) {
  DataType type = result;
  if (is_complex(result) && !is_complex(array.tensor.type())) {
    type = result == DataType::C64 ? DataType::F32 : DataType::F64;
  }
  return array.tensor.type() == type ? std::move(array) : array.widened(type);
}

// Workspace only saves time, so the run goes without it if the device has no room.
std::pair<Plan, Buffer> plan_with_workspace(const Context& context, const Operation& operation,
                                            const PlanPreference& preference, std::size_t limit) {
  const Plan plan(context, operation, preference, limit);
  try {
    return {plan, Buffer(context, plan.required_workspace())};
  } catch (const Error& error) {
    if (error.status() != Status::AllocFailed || preference.algorithm() == plan.algorithm()) {
      throw;
    }
    return {Plan(context, operation, preference, 0), Buffer(context, 0)};
  }
}

}  // namespace

void run_command(const Options& options) {
  const Expression expression = parse_expression(options.subscripts);
  if (options.inputs.size() != expression.inputs().size()) {
    reject("the expression has " + std::to_string(expression.inputs().size()) + " inputs, but " +
           std::to_string(options.inputs.size()) + " files were given");
  }
  const PlanPreference preference = options.preference();
  const std::size_t limit = options.workspace_bytes();
  const Context context = options.context();
  const OutputFile file(options.output);
  std::vector<HostArray> arrays;
  std::vector<TensorDescriptor> tensors;
  for (const std::string& path : options.inputs) {
    tensors.push_back(arrays.emplace_back(read_npy(path)).tensor);
  }
  const HostArray result(expression.result(tensors));

  const bool on_cpu = context.backend() == Backend::Cpu;
  std::vector<Buffer> uploads;
  std::vector<InputView> inputs;
  for (HostArray& array : arrays) {
    array = with_precision_of(result.tensor.type(), std::move(array));
    const Buffer& memory = on_cpu ? array.memory : uploads.emplace_back(upload(context, array));
    inputs.push_back({memory.data(), array.tensor});
  }
  const Buffer output(context, on_cpu ? 0 : result.memory.size());
  const bool unary = inputs.size() == 1;
  const auto [plan, scratch] = plan_with_workspace(
      context,
      unary ? Operation(expression.reduction(inputs[0].tensor, result.tensor))
            : expression.contraction(inputs[0].tensor, inputs[1].tensor, result.tensor),
      preference, limit);
  void* d = (on_cpu ? result.memory : output).data();
  const Workspace workspace{scratch.data(), scratch.size()};
  if (unary) {
    plan.reduce(1, inputs[0].data, 0, nullptr, d, workspace);
  } else {
    plan.execute(1, inputs[0].data, inputs[1].data, 0, nullptr, d, workspace);
  }
  output.copy_to_host(result.memory.data(), output.size());
  write_npy(file, result);
  // On stderr, so that the array itself may go to stdout.
  std::cerr << "wrote " << options.output << ": " << result.tensor.type() << ' '
            << shape_text(result.tensor) << ", computed on " << context.device_name() << '\n';
}

}  // namespace einloom::cli
