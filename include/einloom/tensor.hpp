#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "einloom/enums.hpp"
#include "einloom/export.hpp"

namespace einloom {

inline constexpr std::size_t kMaxRank = 64;

/// Bytes in one element.
EINLOOM_API std::size_t size_of(DataType type);

/// The type and layout of a dense tensor. A pointer to such a tensor points at the element whose
/// indices are all 0, and needs only the alignment of one element.
class EINLOOM_API TensorDescriptor {
 public:
  /// Packed in row-major order: the last mode is contiguous.
  TensorDescriptor(DataType type, const std::vector<std::int64_t>& extents);

  /// Strides count elements. They may be negative, and zero in an input.
  TensorDescriptor(DataType type, std::vector<std::int64_t> extents,
                   std::vector<std::int64_t> strides);

  DataType type() const { return type_; }
  std::size_t rank() const { return extents_.size(); }
  const std::vector<std::int64_t>& extents() const { return extents_; }
  const std::vector<std::int64_t>& strides() const { return strides_; }
  std::int64_t element_count() const;

  bool operator==(const TensorDescriptor&) const = default;

 private:
  DataType type_;
  std::vector<std::int64_t> extents_;
  std::vector<std::int64_t> strides_;
};

}  // namespace einloom
