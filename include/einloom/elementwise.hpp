// Operations that sum nothing. Each input has labels from among D's, in any order, and is broadcast
// along the rest. The types may all differ, but a complex input needs a complex D.
#pragma once

#include "einloom/operation.hpp"

namespace einloom {

/// A border that D has and A lacks: by mode of D, how many elements lie before and after A's. An
/// empty list means none. The value is written as it is, not scaled.
struct Padding {
  std::vector<std::int64_t> left;
  std::vector<std::int64_t> right;
  Scalar value = 0;
};

/// D = alpha * op(A). D's extents include the padding. Run it with Plan::permute().
class EINLOOM_API Permutation : public Operation {
 public:
  Permutation(const Operand& a, const Operand& d, const Padding& padding = {});
};

/// The binary operators are Add, Multiply, Max and Min. Run it with Plan::elementwise().
class EINLOOM_API Elementwise : public Operation {
 public:
  /// D = with_c(alpha * op(A), gamma * op(C))
  Elementwise(const Operand& a, Operator with_c, const Operand& c, const Operand& d);

  /// D = with_c(with_b(alpha * op(A), beta * op(B)), gamma * op(C))
  Elementwise(const Operand& a, Operator with_b, const Operand& b, Operator with_c,
              const Operand& c, const Operand& d);
};

}  // namespace einloom
