// Which types an operation may combine, and the type of its factors: both as in cuTENSOR 2.9.
#include <dlfcn.h>

#include <algorithm>
#include <string_view>

#include "objects.hpp"

namespace einloom::compat {
namespace {

using enum DataType;

std::size_t real_bytes(DataType type) { return size_of(traits_of(type).real); }

bool is_map(Form form) {
  return form == Form::Permutation || form == Form::Binary || form == Form::Trinary;
}

bool narrows(DataType from, DataType to) {
  return (from == F32 && to == F16) || (from == F64 && to == F32) || (from == C128 && to == C64);
}

bool has_known_tensor_types(const Statement& statement) {
  const DataType output = statement.output.tensor.type();
  const DataType first = statement.inputs[0].tensor.type();
  const auto count = [&](DataType type) {
    return static_cast<std::size_t>(std::ranges::count(
        statement.inputs, type, [](const Operand& input) { return input.tensor.type(); }));
  };
  if (count(output) == statement.inputs.size()) {
    return true;
  }
  if (statement.form != Form::Permutation && statement.inputs.back().tensor.type() != output) {
    return false;
  }
  switch (statement.form) {
    case Form::Permutation:
    case Form::Binary:
      return narrows(first, output) || narrows(output, first);
    case Form::Trinary:
      return count(first) == 2 && narrows(first, output);
    case Form::Reduction:
      return false;
    default:
      if (const DataType second = statement.inputs[1].tensor.type(); size_of(second) == 2) {
        return output == F32 && count(second) >= 2 &&
               count(second) + count(F32) == statement.inputs.size();
      }
      return output == C128 && count(F64) == 1 && count(C128) + 1 == statement.inputs.size();
  }
}

bool has_known_compute_type(const Statement& statement) {
  const DataType output = statement.output.tensor.type();
  const std::size_t widest =
      std::max(real_bytes(output), real_bytes(statement.inputs[0].tensor.type()));
  const DataType precision = statement.compute.precision;
  if (!is_map(statement.form)) {
    return size_of(precision) <= std::max(widest, sizeof(float));
  }
  if (widest < sizeof(float)) {
    return statement.compute.is_plain && (precision == output || precision == F32);
  }
  return statement.compute.is_plain && size_of(precision) == widest;
}

}  // namespace

void check_types(const Statement& statement) {
  if (!has_known_tensor_types(statement)) {
    std::string types;
    for (const Operand& input : statement.inputs) {
      types += std::string(to_string(input.tensor.type())) + ", ";
    }
    refuse("this operation does not take inputs of the types " + types + "with an output of " +
               std::string(to_string(statement.output.tensor.type())),
           Status::NotSupported);
  }
  if (!has_known_compute_type(statement)) {
    refuse(is_map(statement.form)
               ? "a permutation or elementwise operation computes in the precision of its widest "
                 "tensor, or in 32F on 16-bit tensors"
               : "computing in FP64 needs a tensor of that precision",
           Status::NotSupported);
  }
}

DataType scalar_type_for(const Statement& statement, const void* caller) {
  const DataType output = statement.output.tensor.type();
  const std::size_t bytes = std::max({real_bytes(output), size_of(statement.compute.precision),
                                      is_map(statement.form) ? 0 : sizeof(float)});
  if (bytes == real_bytes(output)) {
    return output;
  }
  // CuPy never asks, and widens only a contraction's factors. Read as wider, its others are noise.
  Dl_info module{};
  if (statement.factor_count() == 0 && dladdr(caller, &module) != 0 &&
      std::string_view(module.dli_fname).find("cupy_backends/") != std::string_view::npos) {
    return output;
  }
  if (traits_of(output).is_complex) {
    return C128;
  }
  return bytes == sizeof(double) ? F64 : F32;
}

}  // namespace einloom::compat
