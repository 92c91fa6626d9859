#include <algorithm>
#include <iomanip>
#include <iostream>

#include "cases.hpp"
#include "commands.hpp"
#include "npy.hpp"
#include "npz.hpp"
#include "progress.hpp"

namespace einloom::cli {
namespace {

// Converting here keeps the copies out of the memory limit. A real input stays real, which halves
// the work.
HostArray with_precision_of(DataType result, HostArray array) {
  if (traits_of(array.tensor.type()).is_integer) {
    return array;
  }
  DataType type = result;
  if (traits_of(result).is_complex && !traits_of(array.tensor.type()).is_complex) {
    type = result == DataType::C64 ? DataType::F32 : DataType::F64;
  }
  return array.tensor.type() == type ? std::move(array) : array.widened(type);
}

std::vector<StoredArray> read_inputs(const Options& options, std::size_t count) {
  std::vector<StoredArray> inputs;
  std::string names;
  for (const std::string& argument : options.inputs) {
    for (StoredArray& array : read_arrays(argument)) {
      names += (names.empty() ? "" : ", ") + array.name;
      inputs.push_back(std::move(array));
    }
  }
  if (inputs.size() != count) {
    reject("the expression has " + std::to_string(count) + " inputs, but " +
           std::to_string(inputs.size()) + " arrays were given: " + names);
  }
  return inputs;
}

TensorDescriptor result_of(const Expression& expression, const std::vector<StoredArray>& inputs) {
  std::vector<TensorDescriptor> tensors;
  tensors.reserve(inputs.size());
  for (const StoredArray& input : inputs) {
    tensors.push_back(input.array.tensor);
  }
  return expression.result(tensors);
}

void warn_of_long_run(double seconds) {
  if (const double hours = seconds / 3600; hours >= 1) {
    std::cerr << "this run is predicted to take " << std::setprecision(2) << hours << " hours\n";
  }
}

void evaluate(const Context& context, const Expression& expression, const NetworkOptions& network,
              const std::vector<HostArray>& arrays, const HostArray& result,
              const std::string& checkpoint) {
  std::vector<InputView> inputs;
  std::vector<const void*> pointers;
  std::vector<TensorDescriptor> tensors;
  for (const HostArray& array : arrays) {
    inputs.push_back({array.data(), array.tensor});
    pointers.push_back(array.data());
    tensors.push_back(array.tensor);
  }
  const RunOptions run{.progress = slice_bar(), .checkpoint = checkpoint};
  if (context.backend() == Backend::Cuda) {
    einsum_from_host(context, expression, inputs, {result.data(), result.tensor}, network, run,
                     warn_of_long_run);
    return;
  }
  const auto [plan, scratch] =
      plan_with_workspace(context, expression, tensors, result.tensor, network);
  warn_of_long_run(plan.predicted_seconds());
  plan.run(pointers, result.data(), {scratch.data(), scratch.size()}, nullptr, run);
}

}  // namespace

void run_command(const Options& options) {
  const Expression expression(options.subscripts);
  const NetworkOptions network = options.network();
  const Context context = options.context();
  const OutputFile file(options.output);
  file.check_access();
  std::vector<StoredArray> inputs = read_inputs(options, expression.inputs().size());
  const HostArray result(result_of(expression, inputs));
  std::vector<HostArray> arrays;
  arrays.reserve(inputs.size());
  for (StoredArray& input : inputs) {
    arrays.push_back(with_precision_of(result.tensor.type(), std::move(input.array)));
  }
  evaluate(context, expression, network, arrays, result, options.checkpoint);
  write_npy(file, result);
  // On stderr, so that the array itself may go to stdout.
  std::cerr << "wrote " << options.output << ": " << result.tensor.type() << ' '
            << shape_text(result.tensor) << ", computed on " << context.device_name() << '\n';
}

}  // namespace einloom::cli
