#include "sparse/numbering.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <string_view>
#include <utility>

namespace einloom::detail::sparse {
namespace {

using WideKeys = std::vector<std::uint64_t>;

std::uint64_t compact_by_table(WideKeys& keys, std::uint64_t range) {
  Numbers numbers(range);
  for (const std::uint64_t key : keys) {
    numbers[key] = 1;
  }
  int32_t count = 0;
  for (int32_t& number : numbers) {
    count += std::exchange(number, count);
  }
  for (std::uint64_t& key : keys) {
    key = numbers[key];
  }
  return count;
}

std::uint64_t compact_by_bits(WideKeys& keys, std::uint64_t range) {
  std::vector<std::uint64_t> present(range / 64 + 1);
  for (const std::uint64_t key : keys) {
    present[key / 64] |= std::uint64_t{1} << key % 64;
  }
  Numbers before(present.size());
  int32_t count = 0;
  for (std::size_t word = 0; word < present.size(); ++word) {
    before[word] = count;
    count += present[word] == 0 ? 0 : std::popcount(present[word]);
  }
  for (std::uint64_t& key : keys) {
    key =
        before[key / 64] + std::popcount(present[key / 64] & ((std::uint64_t{1} << key % 64) - 1));
  }
  return count;
}

std::uint64_t compact_by_sorting(WideKeys& keys, std::uint64_t range) {
  const int bits = std::clamp<int>(std::bit_width(keys.size()), 4, 11);
  Numbers order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  Numbers digits(keys.size());
  for (int shift = 0; shift < 64 && range >> shift != 0; shift += bits) {
    std::transform(keys.begin(), keys.end(), digits.begin(),
                   [&](std::uint64_t key) { return (key >> shift) & ((1U << bits) - 1); });
    order = Buckets(digits, 1 << bits, order).items();
  }
  std::uint64_t count = 0;
  std::uint64_t last = range;
  for (const int32_t item : order) {
    count += keys[item] != last ? 1 : 0;
    last = keys[item];
    keys[item] = count - 1;
  }
  return count;
}

// Replaces each key by its place among the distinct ones, and returns how many those are.
std::uint64_t compact(WideKeys& keys, std::uint64_t range) {
  constexpr std::uint64_t kMostBitsPerKey = 256;
  if (range <= 2 * keys.size()) {
    return compact_by_table(keys, range);
  }
  return range / kMostBitsPerKey <= keys.size() ? compact_by_bits(keys, range)
                                                : compact_by_sorting(keys, range);
}

}  // namespace

Numbering number_keys(std::span<const Keys> sources, std::span<const int64_t> radices) {
  std::size_t total = 0;
  for (const Keys& source : sources) {
    total += source.count;
  }
  WideKeys keys(total);
  std::uint64_t range = 1;
  for (std::size_t i = 0; i < radices.size() && total != 0; ++i) {
    const auto radix = static_cast<std::uint64_t>(radices[i]);
    if (range > (UINT64_MAX >> 1) / radix) {
      range = compact(keys, range);
    }
    range *= radix;
    std::uint64_t* key = keys.data();
    for (const Keys& source : sources) {
      const std::size_t rank = source.coordinates.size() / std::max<std::size_t>(source.count, 1);
      const int mode = source.modes[i];
      for (std::size_t item = 0; item < source.count; ++item, ++key) {
        *key = *key * radix + source.coordinates[item * rank + mode];
      }
    }
  }
  Numbering numbering{{}, static_cast<int32_t>(compact(keys, range))};
  auto next = keys.begin();
  for (const Keys& source : sources) {
    numbering.numbers.emplace_back(next, next + source.count);
    next += source.count;
  }
  return numbering;
}

template <class Order>
void Buckets::fill(std::span<const int32_t> numbers, std::size_t count, Order item_at) {
  for (std::size_t i = 0; i < count; ++i) {
    if (const int32_t number = numbers[item_at(i)]; number >= 0) {
      ++starts_[number];
    }
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  items_.resize(starts_.back());
  for (std::size_t i = count; i-- > 0;) {
    if (const int32_t number = numbers[item_at(i)]; number >= 0) {
      items_[--starts_[number]] = item_at(i);
    }
  }
}

Buckets::Buckets(std::span<const int32_t> numbers, int32_t count) : starts_(count + 1) {
  fill(numbers, numbers.size(), [](std::size_t i) { return static_cast<int32_t>(i); });
}

Buckets::Buckets(std::span<const int32_t> numbers, int32_t count, std::span<const int32_t> order)
    : starts_(count + 1) {
  fill(numbers, order.size(), [&](std::size_t i) { return order[i]; });
}

std::size_t hash_of(std::span<const int32_t> numbers) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
}

}  // namespace einloom::detail::sparse
