// QR, SVD and eigh of block-sparse tensors. See docs/blocks.md.
#pragma once

#include "einloom/block_tensor.hpp"
#include "einloom/linalg.hpp"

namespace einloom {

namespace detail::blocks {
struct SectorFactors;
}

/// As a matrix, a block-sparse tensor falls into *sectors*, which share no row and no column. Each
/// is factorized by itself, and is one section of the bond. Sectors ascend by their first rows.
/// Otherwise it is as a Factorization, with no batch modes.
class EINLOOM_API BlockFactorization {
 public:
  /// Of the options, `full`, `vectors`, `upper` and `on_queued` must keep their defaults.
  BlockFactorization(const Context& context, FactorMethod method, std::string_view subscripts,
                     const void* data, const BlockTensorDescriptor& tensor,
                     const FactorOptions& options = {});

  /// The values of all sectors compete as one list. A sector that keeps none leaves the bond.
  BlockFactorization truncated(const Truncation& truncation) const;

  /// The extent of the bond.
  std::int64_t rank() const;

  /// The dropped values' share of the sum of all squares.
  double discarded_weight() const { return discarded_weight_; }

  /// Packed, with its blocks in ascending order. The values descend in magnitude within a section.
  BlockTensorDescriptor tensor(Factor factor) const;

  /// Queues a copy on the stream, laid out as tensor() says.
  void copy_to(Factor factor, void* output) const;

 private:
  std::shared_ptr<const detail::blocks::SectorFactors> factors_;
  std::vector<std::int64_t> ranks_;  // by sector
  double discarded_weight_ = 0;
  Absorb absorb_ = Absorb::None;
};

}  // namespace einloom
