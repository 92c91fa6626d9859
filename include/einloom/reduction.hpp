#pragma once

#include "einloom/operation.hpp"

namespace einloom {

/// D = alpha * reduce(op(A)) + beta * op(C), over the labels that D lacks. `reduce` is Add,
/// Multiply, Max or Min; over nothing it gives 0, 1, -Inf or +Inf. Run it with Plan::reduce().
class EINLOOM_API Reduction : public Operation {
 public:
  /// C has D's type, and labels from among D's; it is broadcast along the rest.
  Reduction(const Operand& a, const Operand& c, const Operand& d, Operator reduce = Operator::Add);

  /// C is laid out like D.
  Reduction(const Operand& a, const Operand& d, Operator reduce = Operator::Add);
};

}  // namespace einloom
