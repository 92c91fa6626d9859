// Block-sparse tensors. docs/blocks.md introduces them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "einloom/tensor.hpp"

namespace einloom {

/// By mode, the extents of its sections.
using Sections = std::vector<std::vector<std::int64_t>>;

inline constexpr std::size_t kMaxBlocks = std::size_t{1} << 28;

/// The most elements from a block's first to its last.
inline constexpr std::int64_t kMaxBlockSpan = INT32_MAX;

/// The blocks that a tensor has. A block is one section of each mode, and its coordinate holds the
/// numbers of those sections. A pattern never changes, and copies share it.
class EINLOOM_API BlockPattern {
 public:
  /// The blocks keep this order. Throws Error for a coordinate that repeats or is out of range.
  BlockPattern(Sections sections, const std::vector<std::vector<std::int32_t>>& coordinates);

  /// The coordinates of `count` blocks, one after another.
  static BlockPattern from_flat(Sections sections, std::size_t count,
                                std::vector<std::int32_t> coordinates);

  /// All blocks, in ascending order.
  static BlockPattern full(Sections sections);

  std::size_t rank() const { return sections().size(); }
  const Sections& sections() const;
  std::size_t block_count() const { return offsets().size() - 1; }

  /// Of all blocks, one after another.
  const std::vector<std::int32_t>& coordinates() const;
  std::span<const std::int32_t> coordinate(std::size_t block) const;
  std::vector<std::int64_t> extents(std::size_t block) const;

  /// Where each block starts if they are stored one after another, and then where the last ends.
  const std::vector<std::int64_t>& offsets() const;
  std::int64_t element_count() const { return offsets().back(); }

  /// The number of the block with this coordinate, if there is one.
  std::optional<std::size_t> find(std::span<const std::int32_t> coordinate) const;

  std::size_t hash() const;
  bool operator==(const BlockPattern& other) const;

 private:
  struct State;
  explicit BlockPattern(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

namespace detail {
struct Access;
}

/// The type of a block-sparse tensor, and where its blocks lie. Offsets and strides count elements.
/// Strides are given block after block, and may be negative. Without them each block is row-major.
class EINLOOM_API BlockTensorDescriptor {
 public:
  /// Row-major blocks, one after another.
  BlockTensorDescriptor(DataType type, BlockPattern pattern);

  /// Each block at its offset from the tensor's pointer.
  BlockTensorDescriptor(DataType type, BlockPattern pattern, std::vector<std::int64_t> offsets,
                        std::vector<std::int64_t> strides = {});

  /// Each block has a pointer of its own. The tensor's pointer is to an array of those on the host.
  static BlockTensorDescriptor scattered(DataType type, BlockPattern pattern,
                                         std::vector<std::int64_t> strides = {});

  /// The blocks where they lie in a dense tensor.
  static BlockTensorDescriptor within(const TensorDescriptor& dense, BlockPattern pattern);

  DataType type() const { return type_; }
  const BlockPattern& pattern() const { return pattern_; }
  bool is_scattered() const { return is_scattered_; }
  bool is_packed() const { return !is_scattered_ && offsets_.empty(); }

  /// 0 if the tensor is scattered.
  std::int64_t offset(std::size_t block) const;

  /// Empty if all blocks are row-major.
  const std::vector<std::int64_t>& strides() const { return strides_; }

  TensorDescriptor block(std::size_t block) const;

 private:
  friend struct detail::Access;
  void set_strides(std::vector<std::int64_t> strides);

  DataType type_;
  BlockPattern pattern_;
  std::vector<std::int64_t> offsets_;
  std::vector<std::int64_t> strides_;
  bool is_scattered_ = false;
  bool is_disjoint_ = true;  // known to have no element twice
};

}  // namespace einloom
