#include "einloom/tensor.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "problem/types.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace einloom {
namespace {

// Leaves the kernels room to mark an offset as outside, and the overlap test room to add spans.
constexpr int kMaxBytesLog2 = 56;
constexpr std::int64_t kMaxBytes = std::int64_t{1} << kMaxBytesLog2;

std::string to_text(const std::vector<std::int64_t>& values) {
  std::string text;
  for (const std::int64_t value : values) {
    text += detail::concat(text.empty() ? "" : ", ", value);
  }
  return '(' + text + ')';
}

void check_extents(DataType type, const std::vector<std::int64_t>& extents) {
  if (extents.size() > kMaxRank) {
    detail::fail(Status::NotSupported, "a tensor has ", extents.size(), " modes; the limit is ",
                 kMaxRank);
  }
  auto bytes = static_cast<std::int64_t>(size_of(type));
  for (const std::int64_t extent : extents) {
    if (extent < 0) {
      detail::reject("a tensor has the negative extent ", extent, " in ", to_text(extents));
    }
    if (extent > kMaxBytes / bytes) {
      detail::reject("size overflow: extents ", to_text(extents), " of ", type, " exceed 2^",
                     kMaxBytesLog2, " bytes");
    }
    bytes *= std::max<std::int64_t>(extent, 1);
  }
}

std::vector<std::int64_t> row_major_strides(DataType type,
                                            const std::vector<std::int64_t>& extents) {
  check_extents(type, extents);
  std::vector<std::int64_t> strides(extents.size(), 1);
  for (std::size_t i = extents.size(); i > 1; --i) {
    strides[i - 2] = strides[i - 1] * std::max<std::int64_t>(extents[i - 1], 1);
  }
  return strides;
}

// The extents of the plain tensor that has the same memory.
std::vector<std::int64_t> unblocked_extents(DataType type, std::vector<std::int64_t> extents,
                                            const ChannelBlock& block) {
  check_extents(type, extents);
  if (block.mode >= extents.size()) {
    detail::reject("mode ", block.mode, " cannot be blocked in a tensor of ", extents.size(),
                   " modes");
  }
  if (block.size < 1 || !std::has_single_bit(static_cast<std::uint64_t>(block.size))) {
    detail::reject("a channel block has size ", block.size, "; it must be a power of two");
  }
  extents[block.mode] = detail::ceil_div(extents[block.mode], block.size);
  extents.push_back(block.size);
  return extents;
}

}  // namespace

std::size_t size_of(DataType type) {
  return detail::element_bytes(from_integer<DataType>(static_cast<std::int64_t>(type)));
}

TensorDescriptor::TensorDescriptor(DataType type, const std::vector<std::int64_t>& extents)
    : type_(type), extents_(extents), strides_(row_major_strides(type, extents)) {}

TensorDescriptor::TensorDescriptor(DataType type, std::vector<std::int64_t> extents,
                                   std::vector<std::int64_t> strides)
    : type_(type), extents_(std::move(extents)), strides_(std::move(strides)) {
  check_extents(type_, extents_);
  if (strides_.size() != extents_.size()) {
    detail::reject("a tensor has ", extents_.size(), " extents but ", strides_.size(), " strides");
  }
  std::int64_t room = kMaxBytes / detail::element_bytes(type_);
  for (std::size_t i = 0; i < rank(); ++i) {
    const std::int64_t steps = extents_[i] - 1;
    if (steps <= 0) {
      continue;
    }
    if (strides_[i] > room / steps || strides_[i] < -(room / steps)) {
      detail::reject("size overflow: extents ", to_text(extents_), " with strides ",
                     to_text(strides_), " span more than 2^", kMaxBytesLog2, " bytes");
    }
    room -= std::abs(strides_[i]) * steps;
  }
}

TensorDescriptor TensorDescriptor::channel_blocked(DataType type,
                                                   const std::vector<std::int64_t>& extents,
                                                   ChannelBlock block) {
  std::vector<std::int64_t> strides =
      row_major_strides(type, unblocked_extents(type, extents, block));
  strides.pop_back();
  return channel_blocked(type, extents, strides, block);
}

TensorDescriptor TensorDescriptor::channel_blocked(DataType type,
                                                   const std::vector<std::int64_t>& extents,
                                                   const std::vector<std::int64_t>& strides,
                                                   ChannelBlock block) {
  if (strides.size() != extents.size()) {
    detail::reject("a tensor has ", extents.size(), " extents but ", strides.size(), " strides");
  }
  std::vector<std::int64_t> unblocked_strides = strides;
  unblocked_strides.push_back(1);
  // The limits on size apply to the memory, which the unblocked tensor describes.
  TensorDescriptor tensor(type, unblocked_extents(type, extents, block), unblocked_strides);
  tensor.extents_ = extents;
  tensor.strides_ = strides;
  tensor.block_ = block;
  return tensor;
}

std::int64_t TensorDescriptor::stored_count() const {
  std::int64_t count = 1;
  for (std::size_t i = 0; i < rank(); ++i) {
    count *= detail::round_up(extents_[i], block_ && block_->mode == i ? block_->size : 1);
  }
  return count;
}

std::int64_t TensorDescriptor::element_count() const {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents_) {
    count *= extent;
  }
  return count;
}

}  // namespace einloom
