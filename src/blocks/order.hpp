// The order in which the operands of a block-sparse expression are contracted.
#pragma once

#include "blocks/statement.hpp"

namespace einloom::detail::blocks {

constexpr int kNoValue = -1;

// Values are numbered as they come into being: the inputs, and then each step's result.
struct OrderedStep {
  sparse::Step step;
  int a;
  int b = kNoValue;
};

struct Order {
  std::vector<OrderedStep> steps;
  Path path;
};

// The cheapest by the real blocks, if that is found soon enough. Otherwise the order that dense
// tensors would get.
Order find_order(const Statement& statement, const BlockOptions& options);

}  // namespace einloom::detail::blocks
