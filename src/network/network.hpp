// An expression bound to its inputs' extents. Labels become indices, numbered from 0.
#pragma once

#include <span>
#include <vector>

#include "einloom/expression.hpp"

namespace einloom::detail::network {

using std::int64_t;
using Indices = std::vector<int>;

// In place of the index of a mode that takes no part, as its extent of 1 is broadcast.
constexpr int kNoIndex = -1;

struct Index {
  std::int32_t label;
  int64_t extent;
  int holders = 0;  // the inputs that have it
  bool in_output = false;
};

struct Network {
  Expression expression;        // expanded
  std::vector<Index> indices;   // by ascending label
  std::vector<Indices> inputs;  // by mode
  Indices output;

  // Throws if the ranks or the extents do not fit.
  Network(const Expression& given, const std::vector<TensorDescriptor>& tensors);

  std::vector<int64_t> output_extents() const;
  void check_output(const TensorDescriptor& tensor) const;

  // Without the modes that have no index. `extents`, by index, narrows it to a portion.
  Operand operand(const TensorDescriptor& tensor, const Indices& modes,
                  std::span<const int64_t> extents = {}) const;
};

DataType common_type_of(const std::vector<TensorDescriptor>& tensors);

}  // namespace einloom::detail::network
