#pragma once

#include <algorithm>
#include <map>

#include "support/integers.hpp"

namespace einloom::detail {

// Shares out a range of bytes. Each request gets the lowest place that is free.
class FirstFit {
 public:
  std::size_t take(std::size_t bytes) {
    constexpr int64_t kAlignment = 256;
    if (bytes == 0) {
      return kNowhere;
    }
    std::size_t offset = 0;
    for (auto next = ends_.begin(); next != ends_.end() && next->first < offset + bytes; ++next) {
      offset = round_up(static_cast<int64_t>(next->second), kAlignment);
    }
    ends_[offset] = offset + bytes;
    peak_ = std::max(peak_, offset + bytes);
    return offset;
  }

  void give_back(std::size_t offset) { ends_.erase(offset); }
  std::size_t peak() const { return peak_; }

  static constexpr std::size_t kNowhere = SIZE_MAX;

 private:
  std::map<std::size_t, std::size_t> ends_;  // by start
  std::size_t peak_ = 0;
};

}  // namespace einloom::detail
