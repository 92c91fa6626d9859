// A block-sparse expression as the user gave it, checked and in normal form.
#pragma once

#include "einloom/block_plan.hpp"
#include "sparse/step.hpp"

namespace einloom::detail::blocks {

struct Statement {
  std::vector<BlockTensorDescriptor> tensors;  // dense ones are cut into blocks
  std::vector<sparse::SharedView> views;
  sparse::Target target;

  // Throws if the operands do not fit together.
  Statement(const std::vector<BlockOperand>& inputs, const BlockResult& result);
};

std::string input_name(std::size_t input);

}  // namespace einloom::detail::blocks
