#include <algorithm>
#include <span>

#include "linalg/factors.hpp"
#include "linalg/truncation.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace einloom {
namespace {

using detail::reject;
using detail::linalg::Factors;
using detail::linalg::Modes;
using detail::linalg::needed_rank;
using detail::linalg::weights_by_rank;

Modes matrix_modes(const TensorDescriptor& tensor) {
  if (tensor.rank() < 2) {
    reject("matrices have at least 2 modes, not ", tensor.rank());
  }
  return {"...mn->...mx,...xn", tensor};
}

}  // namespace

std::int64_t kept_rank(FactorMethod method, std::span<const double> values, std::int64_t per_entry,
                       const Truncation& truncation) {
  detail::linalg::check_truncation(truncation, method);
  if (per_entry < 0 || (!values.empty() && (per_entry == 0 || values.size() % per_entry != 0))) {
    reject(values.size(), " values are no whole entries of ", per_entry);
  }
  std::int64_t needed = values.empty() ? per_entry : 1;
  for (std::size_t first = 0; first < values.size(); first += per_entry) {
    needed = std::max(needed, needed_rank(values.subspan(first, per_entry), truncation));
  }
  return std::min(needed, truncation.max_rank);
}

Expression product_of_factors(std::string_view subscripts, std::size_t rank) {
  const Modes modes(subscripts, {DataType::F32, std::vector<std::int64_t>(rank, 1)});
  return Expression({modes.left, modes.right}, modes.input);
}

Factorization::Factorization(const Context& context, FactorMethod method, const InputView& matrices,
                             const FactorOptions& options) {
  compute(std::make_shared<Factors>(context, method, matrix_modes(matrices.tensor), false,
                                    matrices.tensor.type(), options),
          matrices, options);
}

Factorization::Factorization(const Context& context, FactorMethod method,
                             std::string_view subscripts, const InputView& tensor,
                             const FactorOptions& options) {
  compute(std::make_shared<Factors>(context, method, Modes(subscripts, tensor.tensor), true,
                                    tensor.tensor.type(), options),
          tensor, options);
}

void Factorization::compute(const std::shared_ptr<Factors>& factors, const InputView& input,
                            const FactorOptions& options) {
  factors_ = factors;
  rank_ = std::min<std::int64_t>(factors->batch.rank(), options.max_rank);
  const detail::Watch watch(options.poll ? &options.poll : nullptr);
  factors->compute(input, [&] {
    if (options.on_queued) {
      options.on_queued(*this);
    }
  });
}

Factorization Factorization::truncated(const Truncation& truncation) const {
  check_truncation(truncation, *factors_);
  Factorization result = *this;
  result.absorb_ = truncation.absorb;
  result.rank_ = std::min(rank_, truncation.max_rank);
  if (truncation.absolute_cutoff + truncation.relative_cutoff + truncation.weight_cutoff > 0) {
    result.rank_ = std::min(result.rank_, kept_rank(factors_->method, factors_->read_values(),
                                                    factors_->batch.rank(), truncation));
  }
  return result;
}

std::vector<double> Factorization::discarded_weights() const {
  std::vector<double> weights(factors_->batch.count);
  if (const std::size_t all = factors_->batch.rank(); static_cast<std::size_t>(rank_) < all) {
    const std::vector<double> values = factors_->read_values();
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] = weights_by_rank(std::span(values).subspan(i * all, all))[rank_];
    }
  }
  return weights;
}

TensorDescriptor Factorization::tensor(Factor factor) const {
  const auto extents = factors_->extents_of(factor, rank_);
  std::vector<std::int64_t> shape;
  for (const std::int32_t label : factors_->labels_of(factor)) {
    shape.push_back(extents.at(label));
  }
  return {factor == Factor::Values ? factors_->work.real_type() : factors_->work.type(), shape};
}

void Factorization::copy_to(Factor factor, const OutputView& output) const {
  const detail::linalg::Work& work = factors_->work;
  const detail::linalg::Placed source = factors_->source_of(factor, rank_);
  const Operand target{output.tensor, factors_->labels_of(factor)};
  const Absorb side = factor == Factor::Left ? Absorb::Left : Absorb::Right;
  if (factor == Factor::Values || (absorb_ != side && absorb_ != Absorb::Both)) {
    work.permute(source, {output.data, target});
    return;
  }
  detail::linalg::Placed values = factors_->source_of(Factor::Values, rank_);
  values.operand.op = absorb_ == Absorb::Both ? Operator::Sqrt : Operator::Identity;
  Plan(work.context(), Elementwise(source.operand, Operator::Multiply, values.operand, target),
       work.preference())
      .elementwise(1, source.data, 1, values.data, output.data, work.stream());
}

}  // namespace einloom
