// Moves a tile between the staging buffer and global memory, in the output's memory order.
#pragma once

#include "kernels/tile/work_items.cuh"

namespace einloom::kernels {

struct OutputTables {
  i64* rows;  // these include the tile's base address
  i64* columns;
};

struct OutputVector {
  i64 address;  // negative if the vector is outside the tensor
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
  // A run moves through one of the two tables, and stays at one entry of the other.
  const OutputDigit& run = walk.run;
  const u32 row_step = (run.position_step & 0xFFFF) * run.lanes.value;
  const u32 column_step = (run.position_step >> 16) * run.lanes.value;
  EINLOOM_UNROLL_LAYOUT
  for (u32 round = 0; round < walk.rounds; ++round) {
    OutputPlace start;
    bool starts_inside = true;
    if (round != 0) {
      u32 rest = round;
      EINLOOM_UNROLL
      for (u32 i = 0; i < kOutputDigits; ++i) {
        const Division<u32> division = divide(rest, walk.digits[i].rounds);
        const u32 steps = division.remainder * walk.digits[i].lanes.value;
        start.advance(walk.digits[i], steps);
        starts_inside = starts_inside && reaches(walk.digits[i], steps, lanes[i]);
        rest = division.quotient;
      }
    }
    if (!starts_inside) {
      continue;
    }
    const i64* row = tables.rows + (own.position & 0xFFFF) + (start.position & 0xFFFF);
    const i64* column = tables.columns + (own.position >> 16) + (start.position >> 16);
    const i64 staying = *(row_step != 0 ? column : row);
    const i64* moving = row_step != 0 ? row : column;
    char* staged = staging + own.staging_offset + start.staging_offset;
    u32 columns_past_own = start.position >> 16;
    const auto take = [&](auto count) {
      OutputVector vectors[decltype(count)::kValue];
      EINLOOM_UNROLL
      for (OutputVector& vector : vectors) {
        vector = {staying + *moving, staged, ((own.position >> 16) + columns_past_own % 8) % 8};
        moving += row_step + column_step;
        staged += static_cast<int>(run.staging_step * run.lanes.value);
        columns_past_own += column_step;
      }
      visit(vectors);
    };
    u32 steps = 0;
    EINLOOM_UNROLL_LAYOUT
    for (; steps + Batch * run.lanes.value <= run.count; steps += Batch * run.lanes.value) {
      take(Constant<Batch>{});
    }
    EINLOOM_UNROLL_LAYOUT
    for (; steps < run.count; steps += run.lanes.value) {
      if (reaches(run, steps, run_lane)) {
        take(Constant<1>{});
      }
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

template <u32 Bytes>
EINLOOM_DEVICE void load_output_tile(const OutputWalk& walk, const OutputTables& tables,
                                     char* staging, u32 thread) {
  walk_output<2>(walk, tables, staging, thread, [](const auto& vectors) {
    EINLOOM_UNROLL
    for (const OutputVector& vector : vectors) {
      if (vector.address < 0) {
        continue;
      }
      if constexpr (Bytes >= 4) {
        ptx::copy_async<Bytes>(vector.staged, vector.address);
      } else {
        *reinterpret_cast<u16*>(vector.staged) = ptx::load_global<u16>(vector.address);
      }
    }
  });
  ptx::wait_for_copies();
}

template <u32 Bytes, u32 ElementBytes>
EINLOOM_DEVICE void store_output_tile(const OutputWalk& walk, const OutputTables& tables,
                                      bool twisted, char* staging, u32 thread) {
  walk_output<4>(walk, tables, staging, thread,
                 [&]<u32 Count>(const OutputVector(&vectors)[Count]) {
                   Bits<Bytes> data[Count];
                   EINLOOM_UNROLL
                   for (u32 i = 0; i < Count; ++i) {
                     data[i] = *reinterpret_cast<const Bits<Bytes>*>(vectors[i].staged);
                   }
                   if constexpr (Bytes == 16 && ElementBytes <= 4) {
                     if (twisted) {
                       EINLOOM_UNROLL
                       for (u32 i = 0; i < Count; ++i) {
                         data[i] = untwist(data[i], twist_of(vectors[i].column_in_fragment));
                       }
                     }
                   }
                   EINLOOM_UNROLL
                   for (u32 i = 0; i < Count; ++i) {
                     if (vectors[i].address >= 0) {
                       ptx::store_global(vectors[i].address, data[i]);
                     }
                   }
                 });
}

}  // namespace einloom::kernels
