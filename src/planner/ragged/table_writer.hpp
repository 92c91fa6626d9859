#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include "kernels/ragged/layout.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace einloom::detail::ragged {

using kernels::TablePlace;

// Place 0 is never given out, so that it can mean none.
class TableWriter {
 public:
  // Growing in steps would touch fresh pages several times over.
  void expect(std::size_t bytes) {
    if (const std::size_t wanted = words_.size() + bytes / 4; wanted > words_.capacity()) {
      words_.reserve(std::max(wanted, 2 * words_.size()));
    }
  }

  // Zeros, aligned to 16 bytes.
  TablePlace reserve(std::size_t bytes) {
    const std::size_t place = words_.size();
    if (place + bytes / 4 + 4 > UINT32_MAX) {
      fail(Status::NotSupported, "the plan's table of blocks would take more than 16 GiB");
    }
    words_.resize(place + round_up(static_cast<int64_t>(bytes), 16) / 4);
    return static_cast<TablePlace>(place);
  }

  // Returns the place after it.
  template <class Record>
  TablePlace put(TablePlace place, const Record& record) {
    std::memcpy(words_.data() + place, &record, sizeof(record));
    return place + sizeof(record) / 4;
  }

  template <class Record>
  TablePlace add(const std::vector<Record>& records) {
    const TablePlace place = reserve(records.size() * sizeof(Record));
    std::copy_n(reinterpret_cast<const std::byte*>(records.data()), records.size() * sizeof(Record),
                reinterpret_cast<std::byte*>(words_.data() + place));
    return place;
  }

  // The entries ascend by their first items, and leave no gaps.
  void add_entries(const std::vector<kernels::Entry>& entries,
                   kernels::RaggedArguments& arguments) {
    constexpr std::size_t kGuessesPerEntry = 16;
    constexpr std::size_t kMostGuesses = 2048;
    const std::uint32_t items = entries.back().first_item + entries.back().item_count;
    const std::size_t most =
        std::max(std::min(kGuessesPerEntry * entries.size(), kMostGuesses), entries.size());
    const int bits = static_cast<int>(std::bit_width((items - 1) / most));
    arguments.entries = add(entries);
    arguments.entry_count = entries.size();
    arguments.item_count = items;
    arguments.guess_bits = bits;
    const std::uint32_t count = ((items - 1) >> bits) + 1;
    if (count == items && items == entries.size()) {
      arguments.guesses = arguments.entries;
      return;
    }
    TablePlace next = arguments.guesses = reserve(count * sizeof(kernels::Entry));
    auto entry = entries.begin();
    for (std::uint64_t guess = 0; guess < count; ++guess) {
      const std::uint64_t middle =
          std::min<std::uint64_t>(((2 * guess + 1) << bits) / 2, items - 1);
      while (middle - entry->first_item >= entry->item_count) {
        ++entry;
      }
      next = put(next, *entry);
    }
  }

  std::vector<std::uint32_t> take() && { return std::move(words_); }

 private:
  std::vector<std::uint32_t> words_ = std::vector<std::uint32_t>(4);
};

}  // namespace einloom::detail::ragged
