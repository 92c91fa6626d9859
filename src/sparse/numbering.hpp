// Sorting and grouping blocks by parts of their coordinates, in linear time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace einloom::detail::sparse {

using std::int32_t;
using std::int64_t;
using Numbers = std::vector<int32_t>;

// A key for each of `count` coordinates: its entries at `modes`.
struct Keys {
  std::span<const int32_t> coordinates;
  std::size_t count;
  std::vector<int> modes;
};

// Equal keys get equal numbers, which ascend with the keys and leave no gaps.
struct Numbering {
  std::vector<Numbers> numbers;  // by source
  int32_t count = 0;
};

// `radices` has a bound for each entry of a key.
Numbering number_keys(std::span<const Keys> sources, std::span<const int64_t> radices);

// Items, grouped by their numbers.
class Buckets {
 public:
  // Items with a negative number are left out. Each bucket keeps `order`, or else ascends.
  Buckets(std::span<const int32_t> numbers, int32_t count);
  Buckets(std::span<const int32_t> numbers, int32_t count, std::span<const int32_t> order);

  int32_t size() const { return static_cast<int32_t>(starts_.size()) - 1; }
  const Numbers& items() const { return items_; }
  std::span<const int32_t> operator[](int32_t number) const { return part_of(items_, number); }

  // Of a list that runs parallel to items().
  std::span<const int32_t> part_of(const Numbers& list, int32_t number) const {
    return {list.data() + starts_[number], list.data() + starts_[number + 1]};
  }

 private:
  template <class Order>
  void fill(std::span<const int32_t> numbers, std::size_t count, Order item_at);

  Numbers starts_;
  Numbers items_;
};

std::size_t hash_of(std::span<const int32_t> numbers);

}  // namespace einloom::detail::sparse
