#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "einloom/data_types.hpp"
#include "einloom/export.hpp"

namespace einloom {

inline constexpr std::size_t kMaxRank = 64;

/// Bytes in one element.
EINLOOM_API std::size_t size_of(DataType type);

/// A mode that is stored in blocks. Its index i lies (i / size) * stride + i % size elements along,
/// where `stride` is the mode's.
struct ChannelBlock {
  std::size_t mode;
  std::int64_t size;  // a power of two

  bool operator==(const ChannelBlock&) const = default;
};

/// The type and layout of a dense tensor. A pointer to such a tensor points at the element whose
/// indices are all 0, and needs only the alignment of one element.
class EINLOOM_API TensorDescriptor {
 public:
  /// Packed in row-major order: the last mode is contiguous.
  TensorDescriptor(DataType type, const std::vector<std::int64_t>& extents);

  /// Strides count elements. They may be negative, and zero in an input.
  TensorDescriptor(DataType type, std::vector<std::int64_t> extents,
                   std::vector<std::int64_t> strides);

  /// Packed in row-major order, with the positions within a block as a last mode. For extents
  /// {N, C, H, W}, the block {1, 8} gives NC/8HWC8. The last block is always stored whole:
  /// operations write zeros to its spare positions, and never read them.
  static TensorDescriptor channel_blocked(DataType type, const std::vector<std::int64_t>& extents,
                                          ChannelBlock block);
  static TensorDescriptor channel_blocked(DataType type, const std::vector<std::int64_t>& extents,
                                          const std::vector<std::int64_t>& strides,
                                          ChannelBlock block);

  DataType type() const { return type_; }
  std::size_t rank() const { return extents_.size(); }
  const std::vector<std::int64_t>& extents() const { return extents_; }
  const std::vector<std::int64_t>& strides() const { return strides_; }
  const std::optional<ChannelBlock>& block() const { return block_; }
  std::int64_t element_count() const;

  /// With the spare positions of a last block: the elements to allocate for a packed tensor.
  std::int64_t stored_count() const;

  bool operator==(const TensorDescriptor&) const = default;

 private:
  DataType type_;
  std::vector<std::int64_t> extents_;
  std::vector<std::int64_t> strides_;
  std::optional<ChannelBlock> block_;
};

}  // namespace einloom
