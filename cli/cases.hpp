// Contractions of dense row-major tensors, given as an expression and extents.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "einloom/einloom.hpp"

namespace einloom::cli {

// Throws unless the expression has two inputs.
Expression parse_binary_expression(const std::string& subscripts);

struct Case {
  std::string name;
  std::string subscripts;
  Expression expression;
  std::map<std::int32_t, std::int64_t> extents;

  // `extent_list` is like "a=64,b=32".
  Case(std::string case_name, std::string case_subscripts, const std::string& extent_list);

  TensorDescriptor input(std::size_t which, DataType type) const;
  TensorDescriptor output(DataType type) const;
  Contraction contraction(DataType type) const;

  double flops(DataType type) const;
  double bytes(DataType type) const;  // each operand once
};

// Lines of name, expression and extents, separated by tabs. Further columns, a line of headings,
// blank lines and lines that start with '#' are skipped.
std::vector<Case> read_cases(const std::filesystem::path& path, DataType type);

}  // namespace einloom::cli
