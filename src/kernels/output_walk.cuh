// Moves a tile between the staging buffer and global memory, in the output's memory order.
#pragma once

#include "indexing.cuh"

namespace einloom::kernels {

struct OutputTables {
  i64* rows;  // these include the tile's base address
  i64* columns;
};

struct OutputVector {
  bool in_tile;
  i64 address;  // negative if the vector is outside the tile or the tensor
  char* staged;
  u32 column_in_fragment;
};

// A place in the tile, as its digits add up.
struct OutputPlace {
  u32 position = 0;  // row + (column << 16)
  u32 staging_offset = 0;

  EINLOOM_DEVICE void advance(const OutputDigit& digit, u32 steps) {
    position += steps * digit.position_step;
    staging_offset += steps * digit.staging_step;
  }
};

EINLOOM_DEVICE bool reaches(const OutputDigit& digit, u32 steps, u32 lane) {
  if (kSpecialized && (steps >= digit.count || steps + digit.lanes.value <= digit.count)) {
    return steps < digit.count;
  }
  return steps + lane < digit.count;
}

// Calls visit(vectors) with batches of this thread's vectors. A vector's place is the thread's part
// plus the round's part, and in a JIT build the latter is a constant.
template <u32 Batch, class Visit>
EINLOOM_DEVICE void walk_output(const OutputWalk& walk, const OutputTables& tables, char* staging,
                                u32 thread, Visit visit) {
  OutputPlace own;
  u32 lanes[kOutputDigits];
  const u32 run_lane =
      divide(divide(thread, walk.threads_below_run).quotient, walk.run.lanes).remainder;
  EINLOOM_UNROLL
  for (u32 i = 0; i < kOutputDigits; ++i) {
    const OutputDigit& digit = walk.digits[i];
    const Division<u32> division = divide(thread, digit.lanes);
    own.advance(digit, division.remainder);
    lanes[i] = division.remainder;
    thread = division.quotient;
  }
  if (thread != 0) {
    return;
  }
  const i64* rows = tables.rows + (own.position & 0xFFFF);
  const i64* columns = tables.columns + (own.position >> 16);
  EINLOOM_UNROLL_LAYOUT
  for (u32 round = 0; round < walk.rounds; ++round) {
    OutputPlace start;
    bool starts_inside = true;
    u32 rest = round;
    EINLOOM_UNROLL
    for (u32 i = 0; i < kOutputDigits; ++i) {
      const Division<u32> division = divide(rest, walk.digits[i].rounds);
      const u32 steps = division.remainder * walk.digits[i].lanes.value;
      start.advance(walk.digits[i], steps);
      starts_inside = starts_inside && reaches(walk.digits[i], steps, lanes[i]);
      rest = division.quotient;
    }
    EINLOOM_UNROLL_LAYOUT
    for (u32 first = 0; first < walk.run.rounds.value; first += Batch) {
      OutputVector vectors[Batch];
      EINLOOM_UNROLL
      for (u32 i = 0; i < Batch; ++i) {
        const u32 steps = (first + i) * walk.run.lanes.value;
        OutputPlace place = start;
        place.advance(walk.run, steps);
        const u32 column = place.position >> 16;
        vectors[i] = {.in_tile = starts_inside && reaches(walk.run, steps, run_lane),
                      .address = kOutside,
                      .staged = staging + own.staging_offset + place.staging_offset,
                      .column_in_fragment = ((own.position >> 16) + column % 8) % 8};
        if (vectors[i].in_tile) {
          vectors[i].address = rows[place.position & 0xFFFF] + columns[column];
        }
      }
      visit(vectors);
    }
  }
}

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
  constexpr u32 kBatch = 2;
  with_width<ElementBytes>(walk.vector_bytes, [&](auto width) {
    constexpr u32 kBytes = decltype(width)::kValue;
    walk_output<kBatch>(walk, tables, staging, thread, [](const OutputVector(&vectors)[kBatch]) {
      EINLOOM_UNROLL
      for (const OutputVector& vector : vectors) {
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
  });
  ptx::wait_for_copies();
}

template <u32 ElementBytes>
EINLOOM_DEVICE void store_output_tile(const OutputWalk& walk, const OutputTables& tables,
                                      bool twisted, char* staging, u32 thread) {
  constexpr u32 kBatch = 4;
  with_width<ElementBytes>(walk.vector_bytes, [&](auto width) {
    using Data = Bits<decltype(width)::kValue>;
    walk_output<kBatch>(walk, tables, staging, thread, [&](const OutputVector(&vectors)[kBatch]) {
      Data data[kBatch] = {};
      EINLOOM_UNROLL
      for (u32 i = 0; i < kBatch; ++i) {
        if (vectors[i].in_tile) {
          data[i] = *reinterpret_cast<const Data*>(vectors[i].staged);
        }
      }
      if constexpr (sizeof(Data) == 16 && ElementBytes <= 4) {
        if (twisted) {
          EINLOOM_UNROLL
          for (u32 i = 0; i < kBatch; ++i) {
            data[i] = untwist(data[i], twist_of(vectors[i].column_in_fragment));
          }
        }
      }
      EINLOOM_UNROLL
      for (u32 i = 0; i < kBatch; ++i) {
        if (vectors[i].address >= 0) {
          ptx::store_global(vectors[i].address, data[i]);
        }
      }
    });
  });
}

}  // namespace einloom::kernels
