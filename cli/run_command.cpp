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

}  // namespace

void run_command(const Options& options) {
  const Expression expression = parse_expression(options.subscripts);
  if (options.inputs.size() != expression.inputs().size()) {
    reject("the expression has " + std::to_string(expression.inputs().size()) + " inputs, but " +
           std::to_string(options.inputs.size()) + " files were given");
  }
  const PlanPreference preference = options.preference();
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
  einsum(context, options.subscripts, inputs,
         {(on_cpu ? result.memory : output).data(), result.tensor}, preference);
  output.copy_to_host(result.memory.data(), output.size());
  write_npy(file, result);
  // On stderr, so that the array itself may go to stdout.
  std::cerr << "wrote " << options.output << ": " << result.tensor.type() << ' '
            << shape_text(result.tensor) << ", computed on " << context.device_name() << '\n';
}

}  // namespace einloom::cli
