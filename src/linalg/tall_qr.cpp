#include "linalg/tall_qr.hpp"

#include <numeric>

#include "support/integers.hpp"

namespace einloom::detail::linalg {
namespace {

// The square of the Frobenius norm of Q^H Q - I after the first pass.
constexpr double kMostSquareLack = 0.1;

bool by_cholesky(Work& work, Device& device, int64_t rows, int64_t columns, void* a, void* q) {
  const int64_t element = element_bytes(work.type());
  const int64_t square_bytes = round_up(columns * columns * element, 256);
  const std::shared_ptr<void> memory = work.allocate(square_bytes + sizeof(int));
  void* const square = memory.get();
  int* const failure = reinterpret_cast<int*>(static_cast<char*>(square) + square_bytes);
  const auto multiply = [&](void* left, void* right) {
    work.contract(work.matrix(left, rows, columns, {'k', 'i'}, Operator::Conjugate),
                  work.matrix(right, rows, columns, {'k', 'j'}),
                  work.matrix(square, columns, columns, {'i', 'j'}));
  };
  multiply(a, a);
  work.copy(q, a, rows * columns * element);
  device.cholesky(columns, square, failure);
  int info = 0;
  work.copy_and_wait(&info, failure, sizeof(info));
  if (info != 0) {
    return false;
  }
  device.divide_by_triangle(rows, columns, q, square);
  multiply(q, q);
  const std::vector<double> diagonal = work.read_diagonal(square, columns, columns);
  const double lack = work.square_norm(square, columns * columns) + static_cast<double>(columns) -
                      2 * std::accumulate(diagonal.begin(), diagonal.end(), 0.0);
  if (!(lack <= kMostSquareLack)) {
    return false;
  }
  device.cholesky(columns, square, failure);
  device.divide_by_triangle(rows, columns, q, square);
  multiply(q, a);
  work.permute(work.matrix(square, columns, columns, {'i', 'j'}),
               {a, {{work.type(), {columns, columns}, {1, rows}}, {'i', 'j'}}});
  return true;
}

}  // namespace

void tall_qr(Work& work, Device& device, int64_t rows, int64_t columns, void* a, int64_t q_columns,
             void* q) {
  if (q_columns != columns || !by_cholesky(work, device, rows, columns, a, q)) {
    device.qr(rows, columns, a, q_columns, q);
  }
}

}  // namespace einloom::detail::linalg
