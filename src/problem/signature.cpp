#include <algorithm>

#include "problem/task.hpp"
#include "support/text.hpp"

namespace einloom::detail {
namespace {

// Labels are numbered as they first appear.
void append_operand(std::string& text, const Operand& operand, Labels& seen) {
  const TensorDescriptor& tensor = operand.tensor;
  if (operand.op != Operator::Identity) {
    append_all(text, operand.op, ':');
  }
  append_all(text, tensor.type(), '[');
  for (std::size_t i = 0; i < tensor.rank(); ++i) {
    const auto number = std::find(seen.begin(), seen.end(), operand.labels[i]) - seen.begin();
    if (number == std::ssize(seen)) {
      seen.push_back(operand.labels[i]);
    }
    append_all(text, i == 0 ? "" : ",", number, ':', tensor.extents()[i], '*', tensor.strides()[i]);
    if (const auto& block = tensor.block(); block && block->mode == i) {
      append_all(text, '/', block->size);
    }
  }
  text += ']';
}

void append_padding(std::string& text, const Padding& padding) {
  for (const auto* side : {&padding.left, &padding.right}) {
    text += side == &padding.left ? " left=" : " right=";
    for (std::size_t i = 0; i < side->size(); ++i) {
      append_all(text, i == 0 ? "" : ",", (*side)[i]);
    }
  }
  text += " value=";
  // The shortest digits that give the same double back.
  for (const bool real : {true, false}) {
    std::array<char, 32> digits{};
    std::to_chars(digits.begin(), digits.end(), real ? padding.value.real() : padding.value.imag());
    append_all(text, real ? "" : ",", digits.data());
  }
}

}  // namespace

std::string signature_of(const Statement& statement) {
  constexpr std::array<const char*, 5> kForms = {"contraction", "reduction", "permutation",
                                                 "binary", "ternary"};
  std::string text = kForms[static_cast<int>(statement.form)];
  if (statement.form == Form::Reduction || statement.form == Form::Ternary) {
    append_all(text, ' ', statement.with_b);
  }
  if (statement.form == Form::Binary || statement.form == Form::Ternary) {
    append_all(text, ' ', statement.with_c);
  }
  Labels seen;
  for (const Tensor tensor : kTensors) {
    if (const Operand* operand = statement.operands[tensor]) {
      append_all(text, ' ', name_of(tensor), '=');
      append_operand(text, *operand, seen);
    }
  }
  if (!statement.padding.left.empty() || !statement.padding.right.empty()) {
    append_padding(text, statement.padding);
  }
  return text;
}

}  // namespace einloom::detail
