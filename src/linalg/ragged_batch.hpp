// The factors of many matrices of different shapes. Values descend in magnitude.
#pragma once

#include "linalg/batch_layout.hpp"
#include "linalg/solvers.hpp"

namespace einloom::detail::linalg {

class RaggedBatch {
 public:
  // Allocates them. No matrix is empty.
  RaggedBatch(Work& work, FactorMethod method, std::span<const MatrixShape> shapes);

  // `pack` fills in each `a`, which is zero before. Tests give a `device`, as to Factors.
  void compute(const std::function<void()>& pack,
               const std::function<std::string(std::size_t matrix)>& name_of,
               Device* device = nullptr);

  // Each is a batch of one.
  const std::vector<MatrixBatch>& matrices() const { return matrices_; }

  // One matrix's after another.
  std::vector<double> read_values() const;

 private:
  void solve_all_on_cpu();

  Work& work_;
  std::vector<MatrixBatch> matrices_;
  std::shared_ptr<void> inputs_;
  std::shared_ptr<void> factors_;
  std::shared_ptr<void> temporaries_;
  std::shared_ptr<void> values_;
  int64_t input_bytes_;
  int64_t value_count_;
  kernels::i64 flags_ = 0;  // two ints for each matrix
};

}  // namespace einloom::detail::linalg
