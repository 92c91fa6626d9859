#include "einloom/tensor.hpp"

#include <algorithm>
#include <utility>

#include "problem/types.hpp"
#include "support/fail.hpp"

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

std::int64_t TensorDescriptor::element_count() const {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents_) {
    count *= extent;
  }
  return count;
}

}  // namespace einloom
