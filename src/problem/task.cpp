#include "problem/task.hpp"

#include <algorithm>

#include "problem/labelled_modes.hpp"
#include "support/fail.hpp"

namespace einloom::detail {
namespace {

bool is_binary(Operator op) {
  from_integer<Operator>(static_cast<int64_t>(op));
  return op == Operator::Add || op == Operator::Multiply || op == Operator::Max ||
         op == Operator::Min;
}

bool has_integers(const Statement& statement) {
  return std::ranges::any_of(statement.operands, [](const Operand* operand) {
    return operand != nullptr && is_integer(operand->tensor.type());
  });
}

void check_integers(const Statement& statement) {
  const DataType d = statement.operands[kD]->tensor.type();
  if ((!sums(statement.form) && statement.form != Form::Permutation) ||
      statement.with_b != Operator::Add) {
    fail(Status::NotSupported, "integers can only be contracted, summed and permuted");
  }
  for (const Tensor input : kInputs) {
    const Operand* operand = statement.operands[input];
    if (operand == nullptr) {
      continue;
    }
    if (operand->op != Operator::Identity && operand->op != Operator::Conjugate) {
      fail(Status::NotSupported, name_of(input), " has the operator ", operand->op,
           "; an operation with integers takes identity or conjugate");
    }
    if (is_integer(d) && !is_integer(operand->tensor.type())) {
      fail(Status::NotSupported, name_of(input), " has the floating type ", operand->tensor.type(),
           ", which D of type ", d, " cannot hold");
    }
  }
  if (is_integer(d) && !is_whole(statement.padding.value)) {
    reject("the padding value ", statement.padding.value,
           " must be a whole number of at most 2^53, as D has type ", d);
  }
}

void check_types(const Statement& statement) {
  const auto type = [&](Tensor tensor) { return statement.operands[tensor]->tensor.type(); };
  if (sums(statement.form) && type(kC) != type(kD)) {
    fail(Status::NotSupported, "C has type ", type(kC), " but D has type ", type(kD),
         "; they must be equal");
  }
  if (has_integers(statement)) {
    check_integers(statement);
  } else if (statement.form == Form::Contraction && !statement.is_mixed &&
             !can_contract(type(kA), type(kB), type(kD))) {
    fail(Status::NotSupported, "cannot contract A of type ", type(kA), " and B of type ", type(kB),
         " into D of type ", type(kD),
         "; A and B need one precision, D that or the next wider one, and D is complex exactly if "
         "an input is");
  }
  for (const Tensor input : kInputs) {
    if (statement.operands[input] != nullptr && is_complex(type(input)) && !is_complex(type(kD))) {
      fail(Status::NotSupported, name_of(input), " has the complex type ", type(input),
           ", which D of type ", type(kD), " cannot hold");
    }
  }
  if (statement.padding.value.imag() != 0 && !is_complex(type(kD))) {
    reject("the padding value ", statement.padding.value, " must be real, as D has type ",
           type(kD));
  }
}

void check_operators(const Statement& statement) {
  for (const Tensor input : kInputs) {
    const Operand* operand = statement.operands[input];
    if (operand == nullptr) {
      continue;
    }
    const Operator op = operand->op;
    if (is_binary(op)) {
      reject(name_of(input), " has the operator ", op, ", but an operand takes a unary one");
    }
    const bool linear = op == Operator::Identity || op == Operator::Conjugate;
    if (statement.form == Form::Contraction && !linear) {
      fail(Status::NotSupported, name_of(input), " has the operator ", op,
           "; a contraction takes identity or conjugate");
    }
    if (is_complex(operand->tensor.type()) && !linear && op != Operator::Negate) {
      fail(Status::NotSupported, name_of(input), " has the operator ", op,
           "; a complex operand takes identity, conjugate or negate");
    }
  }
  const Operand& d = *statement.operands[kD];
  if (d.op != Operator::Identity) {
    reject("the output D takes no operator");
  }
  for (const Operator op : {statement.with_b, statement.with_c}) {
    if (!is_binary(op)) {
      reject(op, " is no binary operator; use add, multiply, max or min");
    }
    if (is_complex(d.tensor.type()) && (op == Operator::Max || op == Operator::Min)) {
      fail(Status::NotSupported, "complex numbers have no ", op, ", and D has type ",
           d.tensor.type());
    }
  }
}

Footprint footprint_of(const LabelledModes& modes, Tensor tensor, int64_t bytes) {
  Footprint footprint = Footprint::of_element(bytes);
  for (const LabelledMode& mode : modes) {
    if (mode.present[tensor]) {
      footprint.add_mode(mode.extent_in(tensor), mode.stride[tensor], mode.block[tensor]);
    }
  }
  return footprint;
}

void check_output(const LabelledModes& modes, const Footprint& footprint) {
  for (const LabelledMode& mode : modes) {
    if (mode.present[kD] && mode.extent_in(kD) > mode.block[kD] && mode.stride[kD] == 0) {
      reject("the output D overlaps itself: mode ", label_text(mode.label), " has extent ",
             mode.extent_in(kD), " and stride 0");
    }
  }
  const Overlap verdict = overlaps_itself(footprint);
  if (verdict == Overlap::Yes) {
    reject("the output D overlaps itself: its strides give two elements the same address");
  }
  if (verdict == Overlap::Unknown) {
    fail(Status::NotSupported,
         "the strides of D are too irregular to rule out that it overlaps itself");
  }
}

void check_size(const LabelledModes& modes) {
  int64_t terms = 1;
  for (const LabelledMode& mode : modes) {
    if (__builtin_mul_overflow(terms, std::max<int64_t>(mode.extent, 1), &terms)) {
      reject("size overflow: the operation has 2^63 terms or more");
    }
  }
}

bool lies_like_d(const LabelledModes& modes, Tensor input) {
  return std::all_of(modes.begin(), modes.end(), [&](const LabelledMode& mode) {
    return mode.stride[input] == mode.stride[kD] && mode.block[input] == mode.block[kD] &&
           mode.left == 0;
  });
}

// A reduction over no modes is a map, which copies faster and keeps every bit.
Formula formula_of(const Statement& statement, const LabelledModes& modes) {
  if (statement.form == Form::Contraction) {
    return {Kind::Contraction};
  }
  if (statement.form != Form::Reduction) {
    return {Kind::Map, statement.with_b, statement.with_c};
  }
  const bool reduces = std::any_of(modes.begin(), modes.end(), [](const LabelledMode& mode) {
    return !mode.present[kD] && mode.extent != 1;
  });
  return reduces ? Formula{Kind::Reduction, statement.with_b}
                 : Formula{.kind = Kind::Map, .seldom_reads_c = true};
}

}  // namespace

Task make_task(const Statement& statement) {
  check_types(statement);
  check_operators(statement);
  LabelledModes modes = collect_modes(statement);
  Formula formula = formula_of(statement, modes);
  formula.is_gauged = statement.is_gauged;
  const TensorDescriptor& d = statement.operands[kD]->tensor;

  Task task{statement.form, {}, true, {}, signature_of(statement), 0, nullptr, statement.is_gauged};
  task.hash = std::hash<std::string>()(task.signature);
  PerTensor<TensorInfo> tensors;
  for (const Tensor tensor : kTensors) {
    const Operand* operand = statement.operands[tensor];
    if (operand == nullptr) {
      continue;
    }
    const DataType type = operand->tensor.type();
    const bool no_effect = operand->op == Operator::Conjugate && !is_complex(type);
    tensors[tensor] = {true, type, no_effect ? Operator::Identity : operand->op};
    const bool may_be_d = (tensor == kC || formula.kind == Kind::Map) && type == d.type() &&
                          lies_like_d(modes, tensor);
    task.tensors[tensor] = {true, type, footprint_of(modes, tensor, element_bytes(type)), may_be_d};
    task.reads_factors = task.reads_factors && operand->tensor.element_count() != 0;
  }
  if (d.element_count() != 0) {
    check_output(modes, task.tensors[kD].footprint);
    if (task.reads_factors) {
      check_size(modes);
    }
    task.pieces = make_pieces(formula, tensors, modes, statement.padding.value);
  }
  if (sums(statement.form)) {
    task.source = std::make_shared<TaskSource>();
    task.source->modes = std::move(modes);
    task.source->tensors = tensors;
  }
  return task;
}

}  // namespace einloom::detail
