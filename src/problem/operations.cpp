#include "einloom/contraction.hpp"
#include "einloom/elementwise.hpp"
#include "einloom/reduction.hpp"
#include "problem/group.hpp"
#include "support/access.hpp"

namespace einloom {
namespace {

using detail::Form;

std::shared_ptr<const detail::Task> task_of(const detail::Statement& statement) {
  return std::make_shared<detail::Task>(detail::make_task(statement));
}

}  // namespace

Contraction::Contraction(const Operand& a, const Operand& b, const Operand& c, const Operand& d)
    : Operation(task_of({Form::Contraction, {&a, &b, &c, &d}})) {}

Contraction::Contraction(const Operand& a, const Operand& b, const Operand& d)
    : Contraction(a, b, d, d) {}

Operation detail::Access::network_step(const Operand& a, const Operand* b, const Operand& d,
                                       bool is_gauged) {
  return Operation(
      task_of({.form = b != nullptr ? Form::Contraction : Form::Reduction,
               .operands = {&a, b, &d, &d},
               .is_mixed = b != nullptr &&
                           mixes_fp16_and_fp32(a.tensor.type(), b->tensor.type(), d.tensor.type()),
               .is_gauged = is_gauged}));
}

Operation detail::Access::network_group(Group group) {
  return Operation(std::make_shared<Task>(make_task(std::move(group))));
}

Reduction::Reduction(const Operand& a, const Operand& c, const Operand& d, Operator reduce)
    : Operation(task_of({Form::Reduction, {&a, nullptr, &c, &d}, reduce})) {}

Reduction::Reduction(const Operand& a, const Operand& d, Operator reduce)
    : Reduction(a, d, d, reduce) {}

Permutation::Permutation(const Operand& a, const Operand& d, const Padding& padding)
    : Operation(task_of({.form = Form::Permutation,
                         .operands = {&a, nullptr, nullptr, &d},
                         .padding = padding})) {}

Elementwise::Elementwise(const Operand& a, Operator with_c, const Operand& c, const Operand& d)
    : Operation(
          task_of({.form = Form::Binary, .operands = {&a, nullptr, &c, &d}, .with_c = with_c})) {}

Elementwise::Elementwise(const Operand& a, Operator with_b, const Operand& b, Operator with_c,
                         const Operand& c, const Operand& d)
    : Operation(task_of({Form::Ternary, {&a, &b, &c, &d}, with_b, with_c})) {}

}  // namespace einloom
