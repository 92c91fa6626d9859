#include <numeric>

#include "problem/overlap.hpp"
#include "problem/types.hpp"
#include "sparse/names.hpp"
#include "support/fail.hpp"

namespace einloom {

using detail::fail;
using detail::reject;
using detail::sparse::block_name;

BlockTensorDescriptor::BlockTensorDescriptor(DataType type, BlockPattern pattern)
    : type_(type), pattern_(std::move(pattern)) {
  if (detail::is_16_bit(type) || detail::is_integer(type)) {
    fail(Status::NotSupported, "block-sparse tensors are f32, f64, c64 or c128, not ", type);
  }
}

BlockTensorDescriptor::BlockTensorDescriptor(DataType type, BlockPattern pattern,
                                             std::vector<std::int64_t> offsets,
                                             std::vector<std::int64_t> strides)
    : BlockTensorDescriptor(type, std::move(pattern)) {
  constexpr std::int64_t kMaxOffset = std::int64_t{1} << 56;
  if (offsets.size() != pattern_.block_count()) {
    reject("there are ", offsets.size(), " offsets for ", pattern_.block_count(), " blocks");
  }
  for (std::size_t block = 0; block < offsets.size(); ++block) {
    if (offsets[block] < -kMaxOffset || offsets[block] > kMaxOffset) {
      reject(block_name(pattern_, block), " has the offset ", offsets[block],
             ", which is beyond 2^56");
    }
  }
  offsets_ = std::move(offsets);
  is_disjoint_ = false;
  set_strides(std::move(strides));
}

BlockTensorDescriptor BlockTensorDescriptor::scattered(DataType type, BlockPattern pattern,
                                                       std::vector<std::int64_t> strides) {
  BlockTensorDescriptor tensor(type, std::move(pattern));
  tensor.is_scattered_ = true;
  tensor.is_disjoint_ = false;
  tensor.set_strides(std::move(strides));
  return tensor;
}

BlockTensorDescriptor BlockTensorDescriptor::within(const TensorDescriptor& dense,
                                                    BlockPattern pattern) {
  if (dense.block()) {
    fail(Status::NotSupported, "a channel-blocked tensor cannot be cut into sections");
  }
  if (dense.rank() != pattern.rank()) {
    reject("the dense tensor has ", dense.rank(), " modes, but the pattern ", pattern.rank());
  }
  Sections starts;
  for (const std::vector<std::int64_t>& extents : pattern.sections()) {
    const std::size_t mode = starts.size();
    std::vector<std::int64_t>& own = starts.emplace_back(extents.size() + 1);
    std::partial_sum(extents.begin(), extents.end(), own.begin() + 1);
    if (own.back() != dense.extents()[mode]) {
      reject("mode ", mode, " of the dense tensor has extent ", dense.extents()[mode],
             ", but its sections add up to ", own.back());
    }
  }
  std::vector<std::int64_t> offsets(pattern.block_count());
  std::vector<std::int64_t> strides;
  for (std::size_t block = 0; block < offsets.size(); ++block) {
    for (std::size_t mode = 0; mode < dense.rank(); ++mode) {
      offsets[block] += starts[mode][pattern.coordinate(block)[mode]] * dense.strides()[mode];
      strides.push_back(dense.strides()[mode]);
    }
  }
  BlockTensorDescriptor tensor(dense.type(), std::move(pattern), std::move(offsets),
                               std::move(strides));
  tensor.is_disjoint_ = overlaps_itself(detail::footprint_of(dense)) == detail::Overlap::No;
  return tensor;
}

void BlockTensorDescriptor::set_strides(std::vector<std::int64_t> strides) {
  const std::size_t rank = pattern_.rank();
  if (!strides.empty() && strides.size() != pattern_.block_count() * rank) {
    reject("there are ", strides.size(), " strides for ", pattern_.block_count(), " blocks of ",
           rank, " modes");
  }
  const Sections& sections = pattern_.sections();
  const std::vector<std::int32_t>& coordinates = pattern_.coordinates();
  const std::vector<std::int64_t>& starts = pattern_.offsets();
  for (std::size_t block = 0; block * rank < strides.size(); ++block) {
    double span = 0;
    for (std::size_t mode = 0, at = block * rank; mode < rank; ++mode, ++at) {
      span += std::abs(static_cast<double>(strides[at])) * (sections[mode][coordinates[at]] - 1);
    }
    if (span >= kMaxBlockSpan && starts[block] != starts[block + 1]) {
      fail(Status::NotSupported, "the strides of ", block_name(pattern_, block),
           " spread it over more than ", kMaxBlockSpan, " elements");
    }
  }
  strides_ = std::move(strides);
}

std::int64_t BlockTensorDescriptor::offset(std::size_t block) const {
  if (block >= pattern_.block_count()) {
    reject("there is no block number ", block, " among ", pattern_.block_count());
  }
  return is_scattered_ ? 0 : (offsets_.empty() ? pattern_.offsets() : offsets_)[block];
}

TensorDescriptor BlockTensorDescriptor::block(std::size_t block) const {
  std::vector<std::int64_t> extents = pattern_.extents(block);
  if (strides_.empty()) {
    return {type_, extents};
  }
  const auto first = strides_.begin() + block * pattern_.rank();
  return {type_, std::move(extents), {first, first + pattern_.rank()}};
}

}  // namespace einloom
