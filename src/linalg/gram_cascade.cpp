#include "linalg/gram_cascade.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/integers.hpp"

namespace einloom::detail::linalg {
namespace {

// The c of the header. With less, FP64 needs a fifth round.
constexpr double kErrorGrowth = 12;

class GramCascade {
 public:
  GramCascade(Work& work, Device& device, const MatrixBatch& batch, int64_t matrix)
      : work_(work),
        device_(device),
        batch_(batch),
        matrix_(matrix),
        rows_(batch.a.rows),
        size_(batch.a.columns),
        element_bytes_(element_bytes(work.type())),
        square_bytes_(round_up(size_ * size_ * element_bytes_, 256)),
        memory_(work.allocate(2 * square_bytes_ + size_ * element_bytes_)) {}

  bool run(bool disturbs) {
    int* failure = reinterpret_cast<int*>(batch_.failures) + matrix_;
    std::vector<double> values;
    for (int64_t open = size_; open > 0; open = size_ - std::ssize(values)) {
      form_gram(open);
      if (!values.empty() && trace_of_gram(open) <= std::pow(2 * work_.epsilon() * values[0], 2)) {
        break;
      }
      if (disturbs) {
        disturb(device_, gram(), open, open, trace_of_gram(open));
      }
      device_.eigh(open, 1, gram(), small(), true, failure);
      const std::vector<double> squares = work_.read_reals(small(), open);
      int info = 0;
      work_.copy_and_wait(&info, failure, sizeof(info));
      if (info != 0) {
        return false;
      }
      rotate_open_vectors(open);
      accept(squares, values);
    }
    values.resize(size_);
    work_.write_reals(work_.real_address(batch_.scaled_values, matrix_), values);
    return true;
  }

 private:
  char* gram() const { return static_cast<char*>(memory_.get()); }
  char* spare() const { return gram() + square_bytes_; }
  char* small() const { return spare() + square_bytes_; }
  char* open_vectors(int64_t open) const { return work_.address(batch_.v, matrix_, size_ - open); }

  // Each round multiplies by A afresh, so that errors do not add up.
  void form_gram(int64_t open) {
    char* block = work_.address(batch_.a, matrix_);
    if (open < size_) {
      char* product = work_.address(batch_.triangle, matrix_);
      work_.contract(work_.matrix(block, rows_, size_, {'i', 'k'}),
                     work_.matrix(open_vectors(open), size_, open, {'k', 'j'}),
                     work_.matrix(product, rows_, open, {'i', 'j'}));
      block = product;
    }
    work_.contract(work_.matrix(block, rows_, open, {'k', 'i'}, Operator::Conjugate),
                   work_.matrix(block, rows_, open, {'k', 'j'}),
                   work_.matrix(gram(), open, open, {'i', 'j'}));
  }

  double trace_of_gram(int64_t open) const {
    const std::vector<double> diagonal = work_.read_diagonal(gram(), open, open);
    return std::accumulate(diagonal.begin(), diagonal.end(), 0.0);
  }

  // The eigenvectors are taken from the last, whose value is the largest.
  void rotate_open_vectors(int64_t open) {
    const Placed descending = {gram() + (open - 1) * open * element_bytes_,
                               {{work_.type(), {open, open}, {1, -open}}, {'k', 'j'}}};
    if (open == size_) {
      work_.permute(descending, work_.matrix(open_vectors(open), size_, open, {'k', 'j'}));
      return;
    }
    work_.contract(work_.matrix(open_vectors(open), size_, open, {'i', 'k'}), descending,
                   work_.matrix(spare(), size_, open, {'i', 'j'}));
    work_.copy(open_vectors(open), spare(), size_ * open * element_bytes_);
  }

  // Appends at least one value. Roundings must not put them out of order.
  void accept(const std::vector<double>& ascending_squares, std::vector<double>& values) const {
    const double block_norm = std::sqrt(std::max(ascending_squares.back(), 0.0));
    const double norm = values.empty() ? block_norm : values[0];
    const bool is_last = !(block_norm > kErrorGrowth / 2 * std::sqrt(work_.epsilon()) * norm);
    const double least = is_last ? 0 : block_norm * block_norm / (kErrorGrowth * norm);
    for (auto square = ascending_squares.rbegin(); square != ascending_squares.rend(); ++square) {
      const double value = std::sqrt(std::max(*square, 0.0));
      if (value < least && square != ascending_squares.rbegin()) {
        return;
      }
      values.push_back(values.empty() ? value : std::min(value, values.back()));
    }
  }

  Work& work_;
  Device& device_;
  const MatrixBatch& batch_;
  int64_t matrix_;
  int64_t rows_;
  int64_t size_;
  int64_t element_bytes_;
  int64_t square_bytes_;
  std::shared_ptr<void> memory_;
};

}  // namespace

bool run_gram_cascade(Work& work, Device& device, const MatrixBatch& batch, int64_t matrix,
                      bool disturbs) {
  return GramCascade(work, device, batch, matrix).run(disturbs);
}

}  // namespace einloom::detail::linalg
