// What contractions, permutations, reductions and elementwise operations have in common.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "einloom/enums.hpp"
#include "einloom/export.hpp"
#include "einloom/tensor.hpp"

namespace einloom {

/// One label per mode. Any value is a label; characters read well: {'i', 'j'}.
using Labels = std::vector<std::int32_t>;

/// A factor such as alpha. A real number converts to it; a real output takes no imaginary part.
using Scalar = std::complex<double>;

/// A label that repeats takes the diagonal. `op` is a unary operator; an output takes none.
struct Operand {
  TensorDescriptor tensor;
  Labels labels;
  Operator op = Operator::Identity;
};

namespace detail {
struct Task;
struct Access;
}  // namespace detail

/// Something that a Plan can be made for. The constructors of the derived classes throw Error for a
/// bad problem. They add no state, so an Operation may hold a copy of any of them.
class EINLOOM_API Operation {
 protected:
  explicit Operation(std::shared_ptr<const detail::Task> task) : task_(std::move(task)) {}

 private:
  friend struct detail::Access;
  std::shared_ptr<const detail::Task> task_;
};

}  // namespace einloom
