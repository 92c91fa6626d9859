#include <algorithm>
#include <cmath>
#include <numeric>

#include "blocks/sector_factors.hpp"
#include "linalg/truncation.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace einloom {

BlockFactorization::BlockFactorization(const Context& context, FactorMethod method,
                                       std::string_view subscripts, const void* data,
                                       const BlockTensorDescriptor& tensor,
                                       const FactorOptions& options) {
  if (options.full || !options.vectors || options.upper || options.max_rank != INT64_MAX ||
      options.on_queued) {
    detail::fail(Status::NotSupported,
                 "a block-sparse factorization has none of the options full, vectors, upper, "
                 "max_rank and on_queued");
  }
  const detail::Watch watch(options.poll ? &options.poll : nullptr);
  factors_ = std::make_shared<detail::blocks::SectorFactors>(context, method, subscripts, data,
                                                             tensor, options);
  for (const kernels::MatrixBatch& matrix : factors_->batch.matrices()) {
    ranks_.push_back(matrix.rank());
  }
}

std::int64_t BlockFactorization::rank() const {
  return std::accumulate(ranks_.begin(), ranks_.end(), std::int64_t{0});
}

BlockFactorization BlockFactorization::truncated(const Truncation& truncation) const {
  detail::linalg::check_truncation(truncation, factors_->method);
  BlockFactorization result = *this;
  result.absorb_ = truncation.absorb;
  if (ranks_.empty()) {
    return result;
  }
  // Of equal values, those of the earlier sector stay.
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t sector = 0; sector < ranks_.size(); ++sector) {
    for (std::int64_t i = 0; i < factors_->batch.matrices()[sector].rank(); ++i) {
      order.emplace_back(-std::abs(factors_->values[order.size()]), sector);
    }
  }
  std::sort(order.begin(), order.end());
  std::vector<double> magnitudes(order.size());
  std::transform(order.begin(), order.end(), magnitudes.begin(),
                 [](const auto& entry) { return -entry.first; });
  const std::int64_t kept =
      std::min({rank(), truncation.max_rank, detail::linalg::needed_rank(magnitudes, truncation)});
  std::fill(result.ranks_.begin(), result.ranks_.end(), 0);
  for (std::int64_t i = 0; i < kept; ++i) {
    ++result.ranks_[order[i].second];
  }
  result.discarded_weight_ = detail::linalg::weights_by_rank(magnitudes)[kept];
  return result;
}

BlockTensorDescriptor BlockFactorization::tensor(Factor factor) const {
  return factors_->tensor(factor, ranks_);
}

void BlockFactorization::copy_to(Factor factor, void* output) const {
  factors_->copy_to(factor, ranks_, absorb_, output);
}

}  // namespace einloom
