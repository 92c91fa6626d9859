// Moves a tile between the staging buffer and global memory, in the output's memory order.
#pragma once

#include "indexing.cuh"

namespace einloom::kernels {

struct OutputTables {
  i64* rows;  // these include the tile's base address
  i64* columns;
};

struct OutputVector {
  i64 address;
  u32 staging_offset;
  u32 column;
};

EINLOOM_DEVICE OutputVector locate(const OutputWalk& walk, const OutputTables& tables, u32 index) {
  u32 position = 0;
  u32 staging_offset = 0;
  EINLOOM_UNROLL
  for (u32 i = 0; i < kOutputDigits; ++i) {
    const OutputDigit& digit = walk.digits[i];
    const Division<u32> division =
        i + 1 < kOutputDigits ? divide(index, digit.count) : Division<u32>{0, index};
    position += division.remainder * digit.position_step;
    staging_offset += division.remainder * digit.staging_step;
    index = division.quotient;
  }
  const u32 column = position >> 16;
  return {tables.rows[position & 0xFFFF] + tables.columns[column], staging_offset, column};
}

// The XOR on a column's staging offsets. It permutes the words of each 16-byte vector.
EINLOOM_DEVICE u32 twist_of(u32 column) { return column / 2 % 4 * 4; }

EINLOOM_DEVICE Bits<16> untwist(Bits<16> data, u32 twist) {
  const u32(&w)[4] = data.values;
  data = (twist & 4) != 0 ? Bits<16>{{w[1], w[0], w[3], w[2]}} : data;
  return (twist & 8) != 0 ? Bits<16>{{w[2], w[3], w[0], w[1]}} : data;
}

template <u32 ElementBytes, u32 Threads>
EINLOOM_DEVICE void load_output_tile(const OutputWalk& walk, const OutputTables& tables,
                                     char* staging, u32 thread) {
  with_width<ElementBytes>(walk.vector_bytes, [&](auto width) {
    constexpr u32 kBytes = decltype(width)::kValue;
    EINLOOM_NO_UNROLL
    for (u32 index = thread; index < walk.vectors; index += Threads) {
      const OutputVector vector = locate(walk, tables, index);
      char* target = staging + vector.staging_offset;
      if constexpr (kBytes >= 4) {
        ptx::copy_async<kBytes>(target, vector.address, vector.address >= 0);
      } else if (vector.address >= 0) {
        *reinterpret_cast<u16*>(target) = ptx::load_global<u16>(vector.address);
      }
    }
  });
  ptx::wait_for_copies();
}

template <u32 ElementBytes, u32 Threads>
EINLOOM_DEVICE void store_output_tile(const OutputWalk& walk, const OutputTables& tables,
                                      bool twisted, const char* staging, u32 thread) {
  constexpr u32 kBatch = 4;
  with_width<ElementBytes>(walk.vector_bytes, [&](auto width) {
    using Data = Bits<decltype(width)::kValue>;
    EINLOOM_NO_UNROLL
    for (u32 first = thread; first < walk.vectors; first += kBatch * Threads) {
      i64 addresses[kBatch];
      Data data[kBatch];
      EINLOOM_UNROLL
      for (u32 i = 0; i < kBatch; ++i) {
        // A vector past the end reads the batch's first one again, which spares a branch.
        const u32 index = first + i * Threads;
        const bool inside =
            (kSpecialized && walk.vectors % (kBatch * Threads) == 0) || index < walk.vectors;
        const OutputVector vector = locate(walk, tables, inside ? index : first);
        addresses[i] = inside ? vector.address : kOutside;
        data[i] = *reinterpret_cast<const Data*>(staging + vector.staging_offset);
        if constexpr (sizeof(Data) == 16 && ElementBytes <= 4) {
          data[i] = untwist(data[i], twisted ? twist_of(vector.column) : 0);
        }
      }
      EINLOOM_UNROLL
      for (u32 i = 0; i < kBatch; ++i) {
        if (addresses[i] >= 0) {
          ptx::store_global(addresses[i], data[i]);
        }
      }
    }
  });
}

}  // namespace einloom::kernels
