#pragma once

#include <cstdint>

namespace einloom::detail {

using std::int64_t;

constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr int64_t round_up(int64_t value, int64_t unit) { return ceil_div(value, unit) * unit; }

// The least odd multiple of `unit` that is at least `value`. Such a pitch spreads rows over banks.
constexpr int64_t round_up_to_odd(int64_t value, int64_t unit) {
  return (ceil_div(value, unit) | 1) * unit;
}

}  // namespace einloom::detail
