// The memory of a batch, and what its flags say afterwards.
#pragma once

#include <functional>

#include "linalg/work.hpp"

namespace einloom::detail::linalg {

// Gives arrays their places in one allocation. Their addresses must not move until it is made.
class Arena {
 public:
  explicit Arena(int64_t alignment = 256) : alignment_(alignment) {}

  void add(kernels::i64& address, int64_t count, int64_t bytes_each);

  // A second name for an array that is added already.
  void alias(kernels::i64& address, kernels::i64 offset);

  std::shared_ptr<void> allocate(const Work& work) const;
  int64_t bytes() const { return bytes_; }

 private:
  int64_t alignment_;
  int64_t bytes_ = 0;
  std::vector<kernels::i64*> addresses_;
};

struct Arenas {
  Arena& input;
  Arena& factors;
  Arena& temporary;
  Arena& values;
};

struct MatrixShape {
  int64_t rows;
  int64_t columns;
};

// For a batch whose count and method are set. It leaves out the flags.
void lay_out_batch(MatrixBatch& batch, const Work& work, MatrixShape shape,
                   const FactorOptions& options, const Arenas& arenas);

// From a matrix's two flags. Throws for faults that lie in the input.
bool is_solved(int fault, int failure, DataType type, const std::function<std::string()>& name);

}  // namespace einloom::detail::linalg
