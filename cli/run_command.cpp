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
  const Expression expression = parse_binary_expression(options.subscripts);
  if (options.inputs.size() != 2) {
    reject("the expression has 2 inputs, but " + std::to_string(options.inputs.size()) +
           " files were given");
  }
  const PlanPreference preference = options.preference();
  const OutputFile file(options.output);
  HostArray a = read_npy(options.inputs[0]);
  HostArray b = read_npy(options.inputs[1]);
  const HostArray result(expression.result({a.tensor, b.tensor}));
  a = with_precision_of(result.tensor.type(), std::move(a));
  b = with_precision_of(result.tensor.type(), std::move(b));

  const Context context = options.context();
  const auto contract = [&](const Buffer& left, const Buffer& right, const Buffer& output) {
    einsum(context, options.subscripts, {{left.data(), a.tensor}, {right.data(), b.tensor}},
           {output.data(), result.tensor}, preference);
  };
  if (context.backend() == Backend::Cpu) {
    contract(a.memory, b.memory, result.memory);
  } else {
    const Buffer output(context, result.memory.size());
    contract(upload(context, a), upload(context, b), output);
    output.copy_to_host(result.memory.data(), output.size());
  }
  write_npy(file, result);
  // On stderr, so that the array itself may go to stdout.
  std::cerr << "wrote " << options.output << ": " << result.tensor.type() << ' '
            << shape_text(result.tensor) << ", computed on " << context.device_name() << '\n';
}

}  // namespace einloom::cli
