#include "planner/fused/table_writer.hpp"

namespace einloom::detail::fused {

using kernels::u16;
using kernels::u32;

Strides merged(const Strides& strides) {
  Strides fewer;
  for (const Stride& stride : strides) {
    if (stride.count == 1) {
      continue;
    }
    const FusedEntry next =
        fewer.empty() ? FusedEntry{} : times(fewer.back().step, fewer.back().count);
    if (!fewer.empty() && next.low == stride.step.low && next.high == stride.step.high) {
      fewer.back().count *= stride.count;
    } else {
      fewer.push_back(stride);
    }
  }
  return fewer;
}

int count_of(const Strides& strides) {
  int count = 1;
  for (const Stride& stride : strides) {
    count *= stride.count;
  }
  return count;
}

// The first table is one entry of zeros, which serves all indices that have no modes.
TableWriter::TableWriter(kernels::FusedLayout& layout) : layout_(layout) { add_table({}); }

u32 TableWriter::add_table(const Strides& strides, int unit) {
  const Strides digits = merged(strides);
  const int count = count_of(digits);
  const int64_t size = round_up(count, unit);
  if (size == 1 && bytes_ != 0) {
    return 0;
  }
  // Beyond that, a SmallDivisor is not exact.
  constexpr int kMostEntries = 1 << 15;
  if (layout_.table_count == kernels::kMostFusedTables || size > kMostEntries ||
      digits_ + digits.size() > kernels::kMostFusedDigits) {
    has_overflowed_ = true;
    return 0;
  }
  layout_.tables[layout_.table_count++] = {bytes_, static_cast<u16>(count), static_cast<u16>(size),
                                           static_cast<u16>(digits_),
                                           static_cast<u16>(digits.size())};
  for (const Stride& digit : digits) {
    layout_.digits[digits_++] = {make_small_divisor(digit.count), digit.step};
  }
  return std::exchange(bytes_, bytes_ + size * sizeof(FusedEntry));
}

// Splits the index where the two tables are shortest. Only the last digit may be split unevenly.
kernels::FusedWalk TableWriter::add_walk(const Strides& strides) {
  constexpr int kLeastInner = 32;  // so that most warps read one entry of the outer table
  const Strides digits = merged(strides);
  const int count = count_of(digits);
  Strides inner = digits;
  Strides outer;
  int least = count;
  int before = 1;
  for (const Stride* digit = digits.begin(); digit != digits.end() && before < least; ++digit) {
    for (int part = 1; part < digit->count && before * part < least; ++part) {
      const auto rest = static_cast<int>(ceil_div(digit->count, part));
      const int entries = before * part + count / (before * digit->count) * rest;
      if (before * part >= kLeastInner && entries < least &&
          (digit->count % part == 0 || digit + 1 == digits.end())) {
        least = entries;
        inner = Strides(digits.begin(), digit);
        inner.push_back({part, digit->step});
        outer = {{rest, times(digit->step, part)}};
        outer.append(digit + 1, digits.end());
      }
    }
    before *= digit->count;
  }
  return {static_cast<u32>(count), make_small_divisor(count_of(inner)), add_table(inner),
          add_table(outer)};
}

}  // namespace einloom::detail::fused
