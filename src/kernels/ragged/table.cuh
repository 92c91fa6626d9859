// Reading a table, and finding blocks in memory.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/common/fragments.cuh"
#include "kernels/ragged/layout.hpp"

namespace einloom::kernels {

EINLOOM_DEVICE u32 least(u32 a, u32 b) { return a < b ? a : b; }

// In global or in shared memory. No kernel writes it, so it may be read before the earlier kernels
// are done.
struct Table {
  i64 address;

  template <class T>
  EINLOOM_DEVICE const T* list(TablePlace place) const {
    return reinterpret_cast<const T*>(address + i64{4} * place);
  }

  template <class T>
  EINLOOM_DEVICE T read(TablePlace place, u32 index = 0) const {
    if constexpr (alignof(T) == 16) {
      // The compiler would load the fields one by one.
      struct Whole {
        Bits<16> lines[sizeof(T) / 16];
      };
      Whole whole;
      repeat<sizeof(T) / 16>([&](u32 i) { whole.lines[i] = list<Whole>(place)[index].lines[i]; });
      return __builtin_bit_cast(T, whole);
    } else {
      return list<T>(place)[index];
    }
  }
};

// The last index whose start is at most `value`, which the whole warp must share. The lanes look
// at 32 starts at once, since each look waits for the L2 cache.
template <class Value, class StartOf>
EINLOOM_DEVICE u32 search_in_warp(u32 count, Value value, StartOf start_of) {
  const u32 lane = ptx::thread_index() % kWarpSize;
  u32 first = 0;
  while (count > 1) {
    const u32 stride = (count + kWarpSize - 1) / kWarpSize;
    const bool is_passed = lane * stride < count && start_of(first + lane * stride) <= value;
    const u32 skipped = (ptx::warp_sum(is_passed ? 1 : 0) - 1) * stride;
    first += skipped;
    count = least(stride, count - skipped);
  }
  return first;
}

EINLOOM_DEVICE Entry find_entry(const RaggedArguments& arguments, u32 item) {
  const Table table{arguments.table};
  const auto guess = table.read<Entry>(arguments.guesses, item >> arguments.guess_bits);
  if (item - guess.first_item < guess.item_count) {
    return guess;
  }
  const Entry* entries = table.list<Entry>(arguments.entries);
  return entries[search_in_warp(arguments.entry_count, item,
                                [&](u32 entry) { return entries[entry].first_item; })];
}

EINLOOM_DEVICE i64 block_address(const RaggedTensor& tensor, i64 position) {
  return tensor.is_scattered != 0 ? ptx::load_global<i64>(tensor.address + 8 * position)
                                  : tensor.address + position;
}

template <class T>
EINLOOM_DEVICE i64 element_address(i64 start, int offset) {
  return start + i64{offset} * static_cast<i64>(sizeof(T));
}

EINLOOM_DEVICE bool reads_inputs(const Scalars& scalars) {
  return scalars.alpha_re != 0 || scalars.alpha_im != 0;
}

// A real factor must not turn Inf into NaN through Inf * 0.
template <class T>
EINLOOM_DEVICE T times_factor(T value, Complex<double> factor) {
  const T own = factor_as<T>(factor.re, factor.im);
  if constexpr (kIsComplex<T>) {
    return own.im == 0 ? multiply_add(value, own.re, T{}) : multiply_add(value, own, T{});
  } else {
    return value * own;
  }
}

}  // namespace einloom::kernels
