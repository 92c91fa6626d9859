// A block-sparse contraction as the client gave it.
#pragma once

#include "boundary.hpp"

namespace einloom::compat {

class SparseStatement {
 public:
  // Throws if the operands do not fit together.
  SparseStatement(const cutensorHandle& device, std::vector<BlockOperand> inputs,
                  BlockResult result);

  BlockPlan plan(const cutensorHandle& device, std::size_t workspace_limit) const;

  void set_attribute(cutensorOperationDescriptorAttribute_t attribute, const void* value,
                     std::size_t bytes);
  void get_attribute(cutensorOperationDescriptorAttribute_t attribute, void* value,
                     std::size_t bytes) const;

 private:
  std::vector<BlockOperand> inputs_;
  BlockResult result_;
  int ordinal_;
  BlockPlan fastest_;  // for that device; clients ask for its workspace before they plan
  std::int32_t is_reproducible_ = 0;  // only kept, as every plan is
};

}  // namespace einloom::compat
