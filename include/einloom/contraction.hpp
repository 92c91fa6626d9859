#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "einloom/enums.hpp"
#include "einloom/export.hpp"
#include "einloom/tensor.hpp"

namespace einloom {

/// One label per mode. Any value is a label; characters read well: {'i', 'j'}.
using Labels = std::vector<std::int32_t>;

struct Operand {
  TensorDescriptor tensor;
  Labels labels;
  Operator op = Operator::Identity;
};

namespace detail {
struct Problem;
struct Access;
}  // namespace detail

/// D = alpha * op(A) op(B) + beta * op(C), summed over the labels that D lacks. A label that
/// repeats within an operand takes its diagonal. The constructors throw Error for a bad problem.
class EINLOOM_API Contraction {
 public:
  /// C has D's type, and labels from among D's; it is broadcast along the rest.
  Contraction(const Operand& a, const Operand& b, const Operand& c, const Operand& d);

  /// C is laid out like D.
  Contraction(const Operand& a, const Operand& b, const Operand& d);

 private:
  friend struct detail::Access;
  std::shared_ptr<const detail::Problem> problem_;
};

}  // namespace einloom
