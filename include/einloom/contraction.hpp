#pragma once

#include "einloom/operation.hpp"

namespace einloom {

/// D = alpha * op(A) op(B) + beta * op(C), summed over the labels that D lacks. Each op is Identity
/// or Conjugate. Run it with Plan::execute().
class EINLOOM_API Contraction : public Operation {
 public:
  /// C has D's type, and labels from among D's; it is broadcast along the rest.
  Contraction(const Operand& a, const Operand& b, const Operand& c, const Operand& d);

  /// C is laid out like D.
  Contraction(const Operand& a, const Operand& b, const Operand& d);
};

}  // namespace einloom
