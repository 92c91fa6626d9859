// Operations on dense row-major tensors, given as an expression and extents.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "einloom/einloom.hpp"

namespace einloom::cli {

struct Case {
  std::string name;
  std::string subscripts;
  Expression expression;
  std::map<std::int32_t, std::int64_t> extents;

  // `extent_list` is like "a=64,b=32".
  Case(std::string case_name, std::string case_subscripts, const std::string& extent_list);

  bool is_unary() const { return expression.inputs().size() == 1; }

  std::vector<TensorDescriptor> inputs(DataType type) const;
  TensorDescriptor output(DataType type) const;

  // A Contraction, or of one input a Reduction. Throws for more inputs.
  Operation operation(DataType type) const;

  double flops(DataType type) const;
  double bytes(DataType type) const;  // each operand once
};

// Row-major tensors from a list like "8x64x32,32x16". An empty entry has no modes.
std::vector<TensorDescriptor> parse_shapes(const std::string& list, DataType type);

// Lines of name, expression and extents, separated by tabs. Further columns, a line of headings,
// blank lines and lines that start with '#' are skipped.
std::vector<Case> read_cases(const std::filesystem::path& path, DataType type,
                             bool takes_networks = false);

// Of a table's column with the names.
int name_width(const std::vector<Case>& cases);

}  // namespace einloom::cli
