// A block-sparse operand in normal form.
#pragma once

#include <memory>

#include "einloom/block_tensor.hpp"
#include "einloom/operation.hpp"
#include "sparse/numbering.hpp"

namespace einloom::detail::sparse {

constexpr int kAbsent = -1;

// No label repeats and no block is empty, so its blocks are numbered anew.
struct View {
  Labels labels;
  Sections sections;
  Numbers coordinates;
  Numbers strides;
  Numbers sizes;
  std::vector<int64_t> places;  // offsets in bytes; of a scattered tensor, its own block numbers
  std::vector<Scalar> factors;  // empty if all are 1
  bool is_scattered;
  bool conjugates;
  int64_t element_count = 0;

  View(const BlockTensorDescriptor& tensor, const Labels& given, bool conjugate = false,
       std::span<const Scalar> given_factors = {});

  std::size_t rank() const { return labels.size(); }
  int32_t count() const { return static_cast<int32_t>(places.size()); }

  int mode_of(int32_t label) const;  // or kAbsent
  bool has(int32_t label) const { return mode_of(label) != kAbsent; }

  int32_t section(int32_t block, int mode) const { return coordinates[block * rank() + mode]; }
  int64_t extent(int32_t block, int mode) const { return sections[mode][section(block, mode)]; }
  int32_t stride(int32_t block, int mode) const {
    return mode == kAbsent ? 0 : strides[block * rank() + mode];
  }
  Scalar factor(int32_t block) const { return factors.empty() ? 1 : factors[block]; }

  Keys keys(const Labels& of) const;
  Sections sections_of(const Labels& of) const;
};

using SharedView = std::shared_ptr<const View>;

// Numbers the views' blocks by their sections of these labels, which all of them have.
Numbering number_blocks(std::span<const View* const> views, const Labels& labels);

// The pattern of the distinct ones among some coordinates, and the block that each is in it.
std::pair<BlockPattern, Numbers> ascending_pattern(Sections sections, const Keys& keys);

// Likewise for the coordinates of several sources together.
std::pair<BlockPattern, Numbering> ascending_pattern(Sections sections,
                                                     std::span<const Keys> sources);

}  // namespace einloom::detail::sparse
