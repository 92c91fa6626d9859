// Checks the pointers that a block-sparse plan is executed with.
#pragma once

#include <mutex>

#include "einloom/block_plan.hpp"

namespace einloom::detail::blocks {

// Where one operand's blocks lie.
struct Placement {
  BlockTensorDescriptor tensor;
  std::string name;
  // The bytes around its pointer that hold all blocks, unless it is scattered.
  std::int64_t begin = 0;
  std::int64_t end = 0;

  Placement(BlockTensorDescriptor described, std::string called);

  bool is_empty() const { return tensor.pattern().element_count() == 0; }
};

// Throws if two elements of a result share memory. A scattered one is checked when it is executed.
void check_disjoint(const Placement& result);

class MemoryCheck {
 public:
  // The inputs, then C, and then D.
  MemoryCheck(const Context& context, std::vector<Placement> operands)
      : context_(context), operands_(std::move(operands)) {}

  const std::vector<Placement>& operands() const { return operands_; }

  // The pointer of an operand that takes no part is null.
  void check(std::span<const void* const> pointers, Workspace workspace, Stream stream) const;

 private:
  void check_blocks(std::span<const void* const> pointers, Workspace workspace,
                    Stream stream) const;

  Context context_;
  std::vector<Placement> operands_;
  mutable std::mutex mutex_;
  // What last passed check_blocks(), which sorts all blocks.
  mutable std::vector<const void*> passed_;
};

}  // namespace einloom::detail::blocks
