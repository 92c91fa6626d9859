// The tables of offsets in shared memory.
#pragma once

#include "kernels/common/fragments.cuh"
#include "kernels/common/indexing.cuh"
#include "kernels/common/pipeline.cuh"
#include "kernels/fused/layout.hpp"

namespace einloom::kernels {

EINLOOM_DEVICE FusedEntry operator+(FusedEntry left, FusedEntry right) {
  return {left.low + right.low, left.high + right.high};
}

EINLOOM_DEVICE u32 lower_half(u32 word) { return word & 0xFFFF; }
EINLOOM_DEVICE u32 upper_half(u32 word) { return word >> 16; }
EINLOOM_DEVICE u32 lesser(u32 left, u32 right) { return left < right ? left : right; }

// A built-in kernel would fetch a field of its layout again wherever a loop uses it, and wait each
// time.
EINLOOM_DEVICE u32 kept(u32 field) { return kSpecialized ? field : ptx::opaque(field); }

EINLOOM_DEVICE FusedWalk kept(const FusedWalk& walk) {
  return {kept(walk.count),
          {kept(walk.inner.value), kept(walk.inner.magic)},
          kept(walk.inner_table),
          kept(walk.outer_table)};
}

EINLOOM_DEVICE const FusedEntry& entry_at(u32 table, u32 index) {
  return *shared_at<FusedEntry>(table + index * u32{sizeof(FusedEntry)});
}

EINLOOM_DEVICE FusedEntry entry_at(const FusedWalk& walk, u32 index) {
  const auto [outer, inner] = divide(index, walk.inner);
  return entry_at(walk.inner_table, inner) + entry_at(walk.outer_table, outer);
}

// Each warp takes whole tables, since most are short.
EINLOOM_DEVICE void write_tables(const FusedLayout& layout, u32 warp, u32 lane) {
  EINLOOM_NO_UNROLL
  for (u32 i = warp; i < layout.table_count; i += layout.math_warps + layout.loader_warps) {
    const FusedTable& table = layout.tables[i];
    EINLOOM_NO_UNROLL
    for (u32 position = lane; position < table.size; position += kWarpSize) {
      u32 index = lesser(position, table.count - 1);
      FusedEntry entry{};
      EINLOOM_NO_UNROLL
      for (u32 j = 0; j < table.digits; ++j) {
        const FusedDigit& digit = layout.digits[table.first_digit + j];
        const u32 quotient = ptx::multiply_high(2 * index, digit.count.magic);
        const u32 coordinate = index - quotient * digit.count.value;
        entry = entry + FusedEntry{coordinate * digit.step.low, coordinate * digit.step.high};
        index = quotient;
      }
      shared_at<FusedEntry>(table.offset)[position] = entry;
    }
  }
}

}  // namespace einloom::kernels
