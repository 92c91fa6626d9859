// QR, SVD and Hermitian eigendecompositions. docs/linalg.md has the conventions and the limits.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "einloom/einsum.hpp"

namespace einloom {

/// Gives bytes on the context's device, aligned to 256 on a GPU and to 16 on the CPU. They may be
/// released while work on them is still queued, as a pool that is ordered on the stream allows.
using Allocator = std::function<std::shared_ptr<void>(std::size_t bytes)>;

class Factorization;

struct FactorOptions {
  /// Square Q, U and V, in place of as many vectors as the shorter side has.
  bool full = false;

  /// Without them there are only the values, or of a QR only R.
  bool vectors = true;

  /// Eigh reads the lower triangle, or with this the upper one.
  bool upper = false;

  /// As Truncation::max_rank. A GPU then computes only that part of a large SVD.
  std::int64_t max_rank = INT64_MAX;

  std::optional<DeterministicMode> deterministic_mode = std::nullopt;  // else the context's
  Stream stream = nullptr;
  Allocator allocate = {};  // else each allocation is a Buffer

  /// Called when the work is queued, before the constructor waits for it and checks it. Copies that
  /// are queued here cost the host's time while the GPU is busy anyway. If a matrix needs a
  /// second attempt, it is called again.
  std::function<void(const Factorization&)> on_queued = {};

  /// Called on the caller's thread about ten times a second, between the matrices of a long batch.
  /// To stop the work, throw.
  std::function<void()> poll = {};
};

/// Which values to keep; at least one stays. A batch keeps as many as its neediest entry.
struct Truncation {
  std::int64_t max_rank = INT64_MAX;

  /// Values are dropped whose magnitude is below this, or below this times the largest.
  double absolute_cutoff = 0;
  double relative_cutoff = 0;

  /// The smallest values are dropped while the discarded weight stays below this.
  double weight_cutoff = 0;

  Absorb absorb = Absorb::None;
};

/// How many values a truncation keeps. `values` has `per_entry` of them for each batch entry, by
/// descending magnitude. Only cutoffs need any.
EINLOOM_API std::int64_t kept_rank(FactorMethod method, std::span<const double> values,
                                   std::int64_t per_entry, const Truncation& truncation);

/// The contraction that puts the factors of "abcd->abx,xcd" together again, for an input of that
/// rank, with any ellipsis expanded. Throws Error for subscripts that a Factorization refuses.
EINLOOM_API Expression product_of_factors(std::string_view subscripts, std::size_t rank);

namespace detail::linalg {
struct Factors;
}

/// A = Left Right for a QR, and else A = Left diag(Values) Right. So Right is R, or the conjugate
/// transpose of V. Copies share the factors, and threads may use them at once.
///
/// The constructors compute the factors and wait for them. They throw Error, naming the batch
/// entry, if a matrix is not finite or its factors cannot be found.
class EINLOOM_API Factorization {
 public:
  /// Of the matrices in the last two modes. Singular values descend, and eigenvalues ascend.
  Factorization(const Context& context, FactorMethod method, const InputView& matrices,
                const FactorOptions& options = {});

  /// Over labelled modes, as in "abcd->abx,xcd". The one new label is the bond, and labels in both
  /// factors are batch modes. All values descend in magnitude.
  Factorization(const Context& context, FactorMethod method, std::string_view subscripts,
                const InputView& tensor, const FactorOptions& options = {});

  /// The same factors with fewer values, or with the values multiplied into them.
  Factorization truncated(const Truncation& truncation) const;

  /// The values that are kept, or the shorter side of a QR.
  std::int64_t rank() const { return rank_; }

  /// By batch entry, in row-major order: the dropped values' share of the sum of all squares.
  std::vector<double> discarded_weights() const;

  /// Row-major. The values have the batch modes, as the input orders them, and then the bond.
  TensorDescriptor tensor(Factor factor) const;

  /// Queues a copy on the stream. The output has those extents, and any strides and type.
  void copy_to(Factor factor, const OutputView& output) const;

 private:
  void compute(const std::shared_ptr<detail::linalg::Factors>& factors, const InputView& input,
               const FactorOptions& options);

  std::shared_ptr<const detail::linalg::Factors> factors_;
  std::int64_t rank_ = 0;
  Absorb absorb_ = Absorb::None;
};

}  // namespace einloom
