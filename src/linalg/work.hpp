// What every part of one factorization uses: memory, copies and einloom's own operations.
#pragma once

#include <vector>

#include "einloom/einloom.hpp"
#include "kernels/matrix/layout.hpp"
#include "problem/types.hpp"

namespace einloom::detail::linalg {

using kernels::MatrixArray;
using kernels::MatrixBatch;
using kernels::MatrixMethod;
using std::int64_t;

// A tensor, and where it lies.
struct Placed {
  void* data;
  Operand operand;
};

class Work {
 public:
  Work(const Context& context, DataType type, const FactorOptions& options);

  const Context& context() const { return context_; }
  DataType type() const { return type_; }
  DataType real_type() const { return make_type(false, is_double(type_)); }
  double epsilon() const { return is_double(type_) ? 0x1p-52 : 0x1p-23; }
  Stream stream() const { return stream_; }
  const PlanPreference& preference() const { return preference_; }

  // The same work on another stream.
  Work beside(Stream stream, Allocator allocator) const;

  std::shared_ptr<void> allocate(std::size_t bytes) const;

  // Valid until the next call.
  void* scratch(std::size_t bytes);
  void release_scratch();

  char* address(const MatrixArray& array, int64_t matrix, int64_t column = 0) const;
  char* real_address(const MatrixArray& array, int64_t matrix) const;

  // Between any two of the host and the device. Both wait for the stream.
  void copy_and_wait(void* destination, const void* source, std::size_t bytes) const;
  std::vector<double> read_reals(const void* source, std::size_t count) const;
  void write_reals(void* destination, const std::vector<double>& values) const;

  // These wait too. A diagonal has the real parts alone.
  std::vector<double> read_diagonal(void* matrix, int64_t size, int64_t rows);
  void write_diagonal(void* square, const std::vector<double>& values);
  double square_norm(void* elements, int64_t count);

  // Within the device, on the stream.
  void copy(void* destination, const void* source, std::size_t bytes) const;
  void clear(void* memory, std::size_t bytes) const;
  void permute(const Placed& a, const Placed& d) const;
  void contract(const Placed& a, const Placed& b, const Placed& d, double alpha = 1,
                double beta = 0);

  // A column-major matrix with no gaps.
  Placed matrix(void* data, int64_t rows, int64_t columns, Labels labels,
                Operator op = Operator::Identity) const;

 private:
  Placed diagonal_of(void* matrix, int64_t size, int64_t rows) const;

  Context context_;
  DataType type_;
  Stream stream_;
  Allocator allocator_;
  PlanPreference preference_;
  std::shared_ptr<void> scratch_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace einloom::detail::linalg
