#include "linalg/leading_subspace.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/gram_cascade.hpp"
#include "linalg/tall_qr.hpp"
#include "support/integers.hpp"
#include "support/interruption.hpp"
#include "support/log.hpp"

namespace einloom::detail::linalg {
namespace {

// With more rounds, or a larger subspace for polynomials, the whole SVD is as fast.
constexpr int kMostRounds = 9;
constexpr double kMostShareOfSubspace = 0.625;
constexpr double kMostShareForPolynomials = 0.42;

constexpr int kLeastDegree = 3;
constexpr int kMostDegree = 10;
// Once the columns hold little of those before them, a QR bears twice the growth.
constexpr int kFirstRoundOfDoubleDegree = 2;
constexpr int64_t kWindow = 8;  // of columns, over which an estimate is averaged

// In roundings of the matrix's norm. A whole SVD of 4096 columns has 20.
constexpr double kMostResidual = 48;

class LeadingSubspace {
 public:
  LeadingSubspace(Work& work, Device& device, const MatrixBatch& batch, int64_t matrix)
      : work_(work),
        device_(device),
        batch_(batch),
        matrix_(matrix),
        rows_(batch.a.rows),
        size_(batch.a.columns),
        kept_(batch.u.columns),
        width_(std::min(kept_ + std::max(kept_ / 2, std::min(size_ / 8, 3 * kept_ + 4 * kWindow)),
                        static_cast<int64_t>(kMostShareOfSubspace * static_cast<double>(size_)))),
        element_bytes_(element_bytes(work.type())),
        block_bytes_(round_up(size_ * width_ * element_bytes_, 256)),
        memory_(work.allocate(2 * block_bytes_)),
        basis_(static_cast<char*>(memory_.get())),
        spare_(basis_ + block_bytes_) {}

  bool run() { return converges() && solve_within() && passes_check(); }

 private:
  char* own(const MatrixArray& array) const { return work_.address(array, matrix_); }
  Placed a(Labels labels, Operator op = Operator::Identity) const {
    return work_.matrix(own(batch_.a), rows_, size_, std::move(labels), op);
  }
  Placed block(void* data, int64_t columns, Labels labels, Operator op = Operator::Identity) const {
    return work_.matrix(data, size_, columns, std::move(labels), op);
  }

  static double mean_before(const std::vector<double>& diagonal, int64_t end) {
    const int64_t count = std::min(end, kWindow);
    double sum = 0;
    for (int64_t i = end - count; i < end; ++i) {
      sum += std::abs(diagonal[i]);
    }
    return sum / static_cast<double>(count);
  }

  // Returns R's diagonal, and notes by how much the last kept column has gained on the last of all.
  std::vector<double> orthonormalize(void* columns, int64_t height, void* q) {
    tall_qr(work_, device_, height, width_, columns, width_, q);
    std::vector<double> diagonal = work_.read_diagonal(columns, width_, height);
    const double floor = work_.epsilon() * work_.epsilon() * std::abs(diagonal[0]);
    gain_ +=
        std::log((mean_before(diagonal, kept_) + floor) / (mean_before(diagonal, width_) + floor));
    return diagonal;
  }

  void multiply_twice() {
    work_.contract(a({'i', 'k'}), block(basis_, width_, {'k', 'j'}),
                   work_.matrix(own(batch_.triangle), rows_, width_, {'i', 'j'}));
    orthonormalize(own(batch_.triangle), rows_, own(batch_.u));
    work_.contract(a({'k', 'i'}, Operator::Conjugate),
                   work_.matrix(own(batch_.u), rows_, width_, {'k', 'j'}),
                   block(spare_, width_, {'i', 'j'}));
    const std::vector<double> values = orthonormalize(spare_, size_, basis_);
    largest_ = std::abs(values[0]);
    last_kept_ = mean_before(values, kept_);
    last_ = mean_before(values, width_);
  }

  // The highest whose growth from `last_` to the largest value leaves the QR to matrix products.
  int degree() const {
    const double stretch = std::acosh(2 * std::pow(1.2 * largest_ / last_, 2) - 1);
    const double most = -0.45 * std::log(work_.epsilon()) / stretch;
    return most > 0 && static_cast<double>(width_) <=
                           kMostShareForPolynomials * static_cast<double>(size_)
               ? static_cast<int>(std::min<double>(most, kMostDegree))
               : 0;
  }

  // The root of the mean square of A times these columns of the basis.
  double value_along(int64_t first, int64_t count) {
    work_.contract(a({'i', 'k'}), block(basis_ + first * size_ * element_bytes_, count, {'k', 'j'}),
                   work_.matrix(own(batch_.triangle), rows_, count, {'i', 'j'}));
    return std::sqrt(work_.square_norm(own(batch_.triangle), rows_ * count) /
                     static_cast<double>(count));
  }

  // It stays within 1 for the values below `last_`. The Gram matrix takes V's place for now.
  void apply_polynomial(int degree) {
    char* const gram = own(batch_.v);
    if (gram_diagonal_.empty()) {
      work_.contract(a({'k', 'i'}, Operator::Conjugate), a({'k', 'j'}),
                     block(gram, size_, {'i', 'j'}));
      gram_diagonal_ = work_.read_diagonal(gram, size_, size_);
    }
    const double centre = last_ * last_ / 2;
    std::vector<double> shifted = gram_diagonal_;
    for (double& entry : shifted) {
      entry -= centre;
    }
    work_.write_diagonal(gram, shifted);
    for (int i = 0; i < degree; ++i) {
      work_.contract(block(gram, size_, {'i', 'k'}), block(basis_, width_, {'k', 'j'}),
                     block(spare_, width_, {'i', 'j'}), (i == 0 ? 1 : 2) / centre, i == 0 ? 0 : -1);
      std::swap(basis_, spare_);
    }
    orthonormalize(basis_, size_, spare_);
    std::swap(basis_, spare_);
    largest_ = value_along(0, 1);
    last_ = value_along(width_ - kWindow, kWindow);
  }

  bool converges() {
    work_.clear(basis_, block_bytes_);
    disturb(device_, basis_, size_, width_, 0x1p20 / work_.epsilon());
    int most_useful = INT32_MAX;
    for (int round = 0; round < kMostRounds; ++round) {
      poll_watch();
      const double before = gain_;
      const int most = round == 0 || degree() < kLeastDegree ? 0 : degree();
      const int chosen = std::min(round < kFirstRoundOfDoubleDegree ? most : 2 * most, most_useful);
      chosen > 0 ? apply_polynomial(chosen) : multiply_twice();
      const double gained = gain_ - before;
      const double missing = std::log(last_kept_ / (work_.epsilon() * largest_)) - gain_;
      log(LogLevel::Info, "a round of degree ", chosen, " leaves a subspace off by e^", missing);
      if (!(missing > 0)) {
        return true;
      }
      // The first rounds gain less than half as much as the later ones.
      const double speedup = round < (chosen > 0 ? kFirstRoundOfDoubleDegree : 1) ? 2.2 : 1.1;
      const bool awaits_polynomial = round == 0 && degree() >= kLeastDegree;
      if (!awaits_polynomial && !(missing <= gained * speedup * (kMostRounds - 1 - round))) {
        break;
      }
      most_useful = chosen > 0 ? 2 + static_cast<int>(chosen * missing / gained) : INT32_MAX;
    }
    return false;
  }

  bool solve_within() {
    const int64_t tall_bytes = round_up(rows_ * width_ * element_bytes_, 256);
    const std::shared_ptr<void> product = work_.allocate(tall_bytes);
    const auto array = [](void* data, int64_t rows, int64_t columns) {
      return MatrixArray{reinterpret_cast<std::intptr_t>(data), 0, rows, columns};
    };
    MatrixBatch within = batch_;
    within.a = array(product.get(), rows_, width_);
    within.v = array(spare_, width_, width_);
    within.triangle = array(own(batch_.triangle), rows_, width_);
    work_.contract(a({'i', 'k'}), block(basis_, width_, {'k', 'j'}),
                   work_.matrix(product.get(), rows_, width_, {'i', 'j'}));
    if (!run_gram_cascade(work_, device_, within, matrix_, false)) {
      return false;
    }
    work_.contract(block(basis_, width_, {'i', 'k'}),
                   work_.matrix(spare_, width_, kept_, {'k', 'j'}),
                   block(own(batch_.v), kept_, {'i', 'j'}));
    return true;
  }

  // Of A - A V V^H. Subtracting the kept squares from A's would lose a small weight.
  double dropped_squares() {
    const Placed product = work_.matrix(own(batch_.u), rows_, kept_, {'i', 'k'});
    work_.contract(a({'i', 'j'}), block(own(batch_.v), kept_, {'j', 'k'}), product);
    work_.copy(own(batch_.triangle), own(batch_.a), rows_ * size_ * element_bytes_);
    work_.contract(product, block(own(batch_.v), kept_, {'j', 'k'}, Operator::Conjugate),
                   work_.matrix(own(batch_.triangle), rows_, size_, {'i', 'j'}), -1, 1);
    return work_.square_norm(own(batch_.triangle), rows_ * size_);
  }

  // A V lies in the span of U, so it remains that A^H U must lie in that of V.
  bool passes_check() {
    const double dropped = dropped_squares();
    form_left_vectors(work_, device_, batch_, matrix_);
    const Placed residual = block(basis_, kept_, {'i', 'j'});
    const Placed along = work_.matrix(spare_, kept_, kept_, {'k', 'j'});
    work_.contract(a({'k', 'i'}, Operator::Conjugate),
                   work_.matrix(own(batch_.u), rows_, kept_, {'k', 'j'}), residual);
    work_.contract(block(own(batch_.v), kept_, {'i', 'k'}, Operator::Conjugate), residual, along);
    work_.contract(block(own(batch_.v), kept_, {'i', 'k'}), along, residual, -1, 1);
    const double error = std::sqrt(work_.square_norm(basis_, size_ * kept_));
    const double rounding =
        work_.epsilon() * std::sqrt(work_.square_norm(own(batch_.a), rows_ * size_));
    log(LogLevel::Info, "the leading part of an SVD has a residual of ", error / rounding,
        " roundings");
    if (!(error <= kMostResidual * rounding)) {
      return false;
    }
    void* const place = work_.real_address(batch_.scaled_values, matrix_);
    std::vector<double> values = work_.read_reals(place, kept_);
    values.resize(size_,
                  std::min(std::sqrt(dropped / static_cast<double>(size_ - kept_)), values.back()));
    work_.write_reals(place, values);
    return true;
  }

  Work& work_;
  Device& device_;
  const MatrixBatch& batch_;
  int64_t matrix_;
  int64_t rows_;
  int64_t size_;
  int64_t kept_;
  int64_t width_;  // of the subspace
  int64_t element_bytes_;
  int64_t block_bytes_;
  std::shared_ptr<void> memory_;
  char* basis_;
  char* spare_;
  std::vector<double> gram_diagonal_;

  double gain_ = 0;  // a logarithm
  // Estimates of singular values.
  double largest_ = 0;
  double last_kept_ = 0;
  double last_ = 0;
};

}  // namespace

bool find_leading_part(Work& work, Device& device, const MatrixBatch& batch, int64_t matrix) {
  return LeadingSubspace(work, device, batch, matrix).run();
}

void form_left_vectors(Work& work, Device& device, const MatrixBatch& batch, int64_t matrix) {
  const auto [rows, size] = std::pair(batch.a.rows, batch.a.columns);
  const int64_t columns = std::min(size, batch.u.columns);
  char* const product = work.address(batch.triangle, matrix);
  work.contract(work.matrix(work.address(batch.a, matrix), rows, size, {'i', 'k'}),
                work.matrix(work.address(batch.v, matrix), size, columns, {'k', 'j'}),
                work.matrix(product, rows, columns, {'i', 'j'}));
  tall_qr(work, device, rows, columns, product, batch.u.columns, work.address(batch.u, matrix));
}

}  // namespace einloom::detail::linalg
