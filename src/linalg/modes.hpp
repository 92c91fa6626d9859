// Which modes of a tensor are a factorization's batch, rows and columns.
#pragma once

#include <map>
#include <string_view>

#include "einloom/operation.hpp"

namespace einloom::detail::linalg {

struct Modes {
  Labels input;
  Labels left;
  Labels right;
  std::int32_t bond = 0;

  Labels batch;    // in the input's order
  Labels rows;     // in the left factor's
  Labels columns;  // in the right factor's
  std::map<std::int32_t, std::int64_t> extents;

  // Throws unless the subscripts divide the tensor in two.
  Modes(std::string_view subscripts, const TensorDescriptor& tensor);

  std::int64_t size_of(const Labels& labels) const;
};

// Labels that together count through one index, the last fastest, and that index's stride.
struct Axis {
  Labels labels;
  std::int64_t stride;
};

Operand operand_over(DataType type, std::initializer_list<Axis> axes,
                     const std::map<std::int32_t, std::int64_t>& extents,
                     Operator op = Operator::Identity);

}  // namespace einloom::detail::linalg
