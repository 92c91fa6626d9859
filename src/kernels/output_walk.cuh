// Moves a tile between the staging buffer and global memory, in the output's memory order.
#pragma once

#include "indexing.cuh"

namespace einloom::kernels {

struct OutputTables {
  i64* rows;  // these include the tile's base address
  i64* columns;
};

struct OutputVector {
  i64 address;  // negative if the vector is outside the tile or the tensor
  char* staged;
  u32 column_in_fragment;
};

// One thread's way through a tile. A vector's place is the thread's part plus the round's part, and
// in a JIT build the latter is a constant.
class OutputCursor {
 public:
  EINLOOM_DEVICE OutputCursor(const OutputWalk& walk, const OutputTables& tables, char* staging, u32 thread)
      : walk_(walk) {
    u32 position = 0;
    int staging_offset = 0;
    EINLOOM_UNROLL
    for (u32 i = 0; i < kOutputDigits; ++i) {
      const OutputDigit& digit = walk.digits[i];
      const Division<u32> division = divide(thread, digit.lanes);
      lanes_[i] = division.remainder;
      position += lanes_[i] * digit.position_step;
      staging_offset += static_cast<int>(lanes_[i] * digit.staging_step);
      thread = division.quotient;
    }
    idle_ = thread != 0;
    column_ = position >> 16;
    tables_ = {tables.rows + (position & 0xFFFF), tables.columns + column_};
    staging_ = staging + staging_offset;
  }

  EINLOOM_DEVICE bool idle() const { return idle_; }

  EINLOOM_DEVICE OutputVector at(u32 round) const {
    bool inside = round < walk_.rounds;
    u32 position = 0;
    u32 staging_offset = 0;
    EINLOOM_UNROLL
    for (u32 i = 0; i < kOutputDigits; ++i) {
      const OutputDigit& digit = walk_.digits[i];
      const Division<u32> division = divide(round, digit.rounds);
      const u32 first = division.remainder * digit.lanes.value;
      const bool whole = kSpecialized && first + digit.lanes.value <= digit.count;
      inside = inside && (whole || first + lanes_[i] < digit.count);
      position += first * digit.position_step;
      staging_offset += first * digit.staging_step;
      round = division.quotient;
    }
    // The thread's first vector always exists; reading it instead spares a branch.
    position = inside ? position : 0;
    const i64 address = tables_.rows[position & 0xFFFF] + tables_.columns[position >> 16];
    return {inside ? address : kOutside, staging_ + (inside ? staging_offset : 0),
            (column_ + (position >> 16) % 8) % 8};
  }

 private:
  const OutputWalk& walk_;
  OutputTables tables_{};
  char* staging_ = nullptr;
  u32 lanes_[kOutputDigits] = {};
  u32 column_ = 0;
  bool idle_ = false;
};

// The XOR on a column's staging offsets. It permutes the words of each 16-byte vector.
EINLOOM_DEVICE u32 twist_of(u32 column) { return column / 2 % 4 * 4; }

EINLOOM_DEVICE Bits<16> untwist(Bits<16> data, u32 twist) {
  const u32(&w)[4] = data.values;
  data = (twist & 4) != 0 ? Bits<16>{{w[1], w[0], w[3], w[2]}} : data;
  return (twist & 8) != 0 ? Bits<16>{{w[2], w[3], w[0], w[1]}} : data;
}

template <u32 ElementBytes>
EINLOOM_DEVICE void load_output_tile(const OutputWalk& walk, const OutputTables& tables,
                                     char* staging, u32 thread) {
  const OutputCursor cursor(walk, tables, staging, thread);
  if (cursor.idle()) {
    return;
  }
  with_width<ElementBytes>(walk.vector_bytes, [&](auto width) {
    constexpr u32 kBytes = decltype(width)::kValue;
    EINLOOM_UNROLL_LAYOUT
    for (u32 round = 0; round < walk.rounds; ++round) {
      const OutputVector vector = cursor.at(round);
      if (vector.address < 0) {
        continue;
      }
      if constexpr (kBytes >= 4) {
        ptx::copy_async<kBytes>(vector.staged, vector.address);
      } else {
        *reinterpret_cast<u16*>(vector.staged) = ptx::load_global<u16>(vector.address);
      }
    }
  });
  ptx::wait_for_copies();
}

template <u32 ElementBytes>
EINLOOM_DEVICE void store_output_tile(const OutputWalk& walk, const OutputTables& tables,
                                      bool twisted, char* staging, u32 thread) {
  constexpr u32 kBatch = 4;
  const OutputCursor cursor(walk, tables, staging, thread);
  if (cursor.idle()) {
    return;
  }
  with_width<ElementBytes>(walk.vector_bytes, [&](auto width) {
    using Data = Bits<decltype(width)::kValue>;
    EINLOOM_UNROLL_LAYOUT
    for (u32 first = 0; first < walk.rounds; first += kBatch) {
      i64 addresses[kBatch];
      Data data[kBatch];
      EINLOOM_UNROLL
      for (u32 i = 0; i < kBatch; ++i) {
        const OutputVector vector = cursor.at(first + i);
        addresses[i] = vector.address;
        data[i] = *reinterpret_cast<const Data*>(vector.staged);
        if constexpr (sizeof(Data) == 16 && ElementBytes <= 4) {
          data[i] = untwist(data[i], twisted ? twist_of(vector.column_in_fragment) : 0);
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
