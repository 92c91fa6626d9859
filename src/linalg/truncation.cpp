#include "linalg/truncation.hpp"

#include <algorithm>
#include <cmath>

#include "support/fail.hpp"

namespace einloom::detail::linalg {

void check_truncation(const Truncation& truncation, FactorMethod method) {
  from_integer<Absorb>(static_cast<std::int64_t>(truncation.absorb));
  if (truncation.max_rank < 1) {
    reject("the largest rank must be at least 1, not ", truncation.max_rank);
  }
  for (const double cutoff :
       {truncation.absolute_cutoff, truncation.relative_cutoff, truncation.weight_cutoff}) {
    if (!(cutoff >= 0)) {
      reject("a cutoff must be at least 0, not ", cutoff);
    }
  }
  if (method == FactorMethod::Qr) {
    reject("a QR has no values to truncate by or to absorb");
  }
  if (method == FactorMethod::Eigh && truncation.absorb == Absorb::Both) {
    reject("eigenvalues may be negative, so their roots cannot be absorbed into both factors");
  }
}

// The squares are summed from the smallest on, and relative to the largest, which could overflow.
std::vector<double> weights_by_rank(std::span<const double> values) {
  std::vector<double> weights(values.size() + 1);
  if (values.empty() || values[0] == 0) {
    return weights;
  }
  for (std::size_t i = values.size(); i-- > 0;) {
    weights[i] = weights[i + 1] + std::pow(values[i] / values[0], 2);
  }
  const double total = weights[0];
  for (double& weight : weights) {
    weight /= total;
  }
  return weights;
}

std::int64_t needed_rank(std::span<const double> values, const Truncation& truncation) {
  const std::vector<double> weights = weights_by_rank(values);
  const double least =
      std::max(truncation.absolute_cutoff, truncation.relative_cutoff * std::abs(values[0]));
  // Of a zero matrix, any cutoff leaves one value.
  const bool drops_zeros = truncation.relative_cutoff > 0;
  std::size_t rank = values.size();
  while (rank > 1 &&
         (std::abs(values[rank - 1]) < least || (drops_zeros && values[rank - 1] == 0) ||
          weights[rank - 1] < truncation.weight_cutoff)) {
    --rank;
  }
  return static_cast<std::int64_t>(rank);
}

}  // namespace einloom::detail::linalg
