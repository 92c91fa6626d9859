// Blocks as error messages name them.
#pragma once

#include <span>

#include "einloom/block_tensor.hpp"
#include "support/text.hpp"

namespace einloom::detail::sparse {

inline std::string coordinate_text(std::span<const std::int32_t> coordinate) {
  std::string text;
  for (const std::int32_t section : coordinate) {
    append_all(text, text.empty() ? "" : ", ", section);
  }
  return concat('(', text, ')');
}

inline std::string block_name(const BlockPattern& pattern, std::size_t block) {
  return concat("block ", coordinate_text(pattern.coordinate(block)));
}

}  // namespace einloom::detail::sparse
