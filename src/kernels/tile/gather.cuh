// Copies one operand's tile into shared memory, in the operand's own memory order. An element's
// address is one entry of the table of its free side plus one entry of the table of the depth.
#pragma once

#include "kernels/tile/work_items.cuh"

namespace einloom::kernels {

struct GatherJob {
  const OperandLayout& operand;
  const Side& depth;
  const i64* free_table;
  const i64* depth_table;
  char* tile;
  u32 thread;
};

// Where a position of line `first_line + line` lies. `first_line` is the same for all threads, and
// stands apart so that a JIT build can fold it into the instruction.
template <u32 ElementBytes, bool Swizzled>
EINLOOM_DEVICE char* tile_address(const OperandLayout& operand, char* tile, u32 first_line,
                                  u32 line, u32 position) {
  u32 offset = position * ElementBytes;
  if constexpr (Swizzled && !kSpecialized) {
    offset = position / kSwizzleWidth * kSwizzleBlockBytes + position % kSwizzleWidth * 2 +
             (first_line + line) * kSwizzleLineBytes;
    return tile + (offset ^ (offset / 8 & 0x70));
  } else if constexpr (Swizzled) {
    offset = position / kSwizzleWidth * kSwizzleBlockBytes +
             ((position % kSwizzleWidth * 2) ^ ((first_line % 8 + line) % 8 * 16));
  } else if (swaps_halves(ElementBytes, operand.k_major != 0)) {
    offset ^= half_swap(first_line % 8 + line);
  }
  const u32 line_bytes = Swizzled ? kSwizzleLineBytes : operand.line_bytes;
  return tile + static_cast<int>(line * line_bytes + offset) +
         static_cast<int>(first_line * line_bytes);
}

// One of a thread's places along the lines. It takes that place in every lanes_across-th line.
struct GatherColumn {
  i64 offset;         // in global memory
  const i64* across;  // the table's entry for its first line
  u32 line;           // the first
  u32 position;
};

template <u32 ElementBytes, class Function>
EINLOOM_DEVICE void for_each_column(const GatherJob& job, Function function) {
  const OperandLayout& operand = job.operand;
  const u32 lanes_along = operand.lanes_along.value;
  const Division<u32> lane = divide(job.thread, operand.lanes_along);
  if ((!kSpecialized || lanes_along * operand.lanes_across < kLoaderThreads) &&
      lane.quotient >= operand.lanes_across) {
    return;
  }
  const i64* along_table = operand.k_major != 0 ? job.depth_table : job.free_table;
  const i64* across_table = operand.k_major != 0 ? job.free_table : job.depth_table;
  const auto visit = [&](u32 vector) {
    const u32 in_memory_order = vector * operand.vector;
    u32 position = in_memory_order;
    if (operand.outer_depth_first != 0) {
      const Division<u32> within = divide(position, job.depth.outer_box);
      position = within.remainder * job.depth.inner_box.value + within.quotient;
    }
    function(
        GatherColumn{along_table[position], across_table + lane.quotient, lane.quotient,
                     ElementBytes == 2 && lands_transposed(operand) ? in_memory_order : position});
  };
  if constexpr (kSpecialized) {
    EINLOOM_UNROLL
    for (u32 first = 0; first < operand.vectors_per_line; first += lanes_along) {
      if (first + lanes_along <= operand.vectors_per_line ||
          first + lane.remainder < operand.vectors_per_line) {
        visit(first + lane.remainder);
      }
    }
  } else {
    u32 vector = lane.remainder;
    EINLOOM_NO_UNROLL
    do {
      visit(vector);
    } while ((vector += lanes_along) < operand.vectors_per_line);
  }
}

// Visits this thread's vectors in batches: all of a batch's fetch(address) calls come before its
// place(fetched, target) calls, so that their latencies overlap.
template <u32 Batch, u32 ElementBytes, bool Swizzled, class Fetch, class Place>
EINLOOM_DEVICE void for_each_vector(const GatherJob& job, Fetch fetch, Place place) {
  const OperandLayout& operand = job.operand;
  for_each_column<ElementBytes>(job, [&](const GatherColumn& column) {
    const auto run_batch = [&](u32 first, bool whole_batch) {
      const auto for_each_line = [&](auto function) {
        EINLOOM_UNROLL
        for (u32 i = 0; i < Batch; ++i) {
          const u32 start = first + i * operand.lanes_across;
          const bool whole =
              whole_batch || (kSpecialized && start + operand.lanes_across <= operand.lines);
          const bool none = kSpecialized && start >= operand.lines;
          if (whole || (!none && start + column.line < operand.lines)) {
            function(i, start);
          }
        }
      };
      decltype(fetch(i64{})) fetched[Batch] = {};
      for_each_line(
          [&](u32 i, u32 start) { fetched[i] = fetch(column.offset + column.across[start]); });
      for_each_line([&](u32 i, u32 start) {
        place(fetched[i], tile_address<ElementBytes, Swizzled>(operand, job.tile, start,
                                                               column.line, column.position));
      });
    };
    const u32 batch_lines = Batch * operand.lanes_across;
    u32 first = 0;
    EINLOOM_UNROLL_LAYOUT
    for (; first + batch_lines <= operand.lines; first += batch_lines) {
      run_batch(first, true);
    }
    if (first < operand.lines) {
      run_batch(first, false);
    }
  });
}

// For a built-in kernel, in which each address is cheapest as the one before plus a step.
template <u32 Bytes, u32 ElementBytes>
EINLOOM_DEVICE void gather_by_steps(const GatherJob& job) {
  const OperandLayout& operand = job.operand;
  const u32 lines = operand.lanes_across;
  const u32 swaps = swaps_halves(ElementBytes, operand.k_major != 0) ? ~0U : 0;
  for_each_column<ElementBytes>(job, [&](GatherColumn column) {
    u32 target = column.line * operand.line_bytes + column.position * ElementBytes;
    const auto copy = [&]<u32 Count>(Constant<Count>) {
      i64 addresses[Count];
      EINLOOM_UNROLL
      for (i64& address : addresses) {
        address = column.offset + *column.across;
        column.across += lines;
      }
      EINLOOM_UNROLL
      for (const i64 address : addresses) {
        ptx::copy_async<Bytes>(job.tile + (target ^ (half_swap(column.line) & swaps)), address);
        target = ptx::opaque(target + lines * operand.line_bytes);
        column.line += lines;
      }
    };
    EINLOOM_NO_UNROLL
    while (column.line + 3 * lines < operand.lines) {
      copy(Constant<4>{});
    }
    if (column.line + lines < operand.lines) {
      copy(Constant<2>{});
    }
    if (column.line < operand.lines) {
      copy(Constant<1>{});
    }
  });
}

template <u32 Bytes, u32 ElementBytes, bool Swizzled>
EINLOOM_DEVICE void gather_async(const GatherJob& job) {
  if constexpr (!kSpecialized && !Swizzled) {
    gather_by_steps<Bytes, ElementBytes>(job);
  } else {
    for_each_vector<kSpecialized ? 8 : 4, ElementBytes, Swizzled>(
        job, [](i64 address) { return address; },
        [&](i64 address, char* target) {
          if (kSpecialized && job.operand.through_l1 != 0) {
            ptx::copy_async<Bytes, true>(target, address);
          } else {
            ptx::copy_async<Bytes>(target, address);
          }
        });
  }
}

template <u32 Batch, bool Swizzled>
EINLOOM_DEVICE void gather_through_registers(const GatherJob& job) {
  for_each_vector<Batch, 2, Swizzled>(
      job, [](i64 address) { return address >= 0 ? ptx::load_global<u16>(address) : u16{}; },
      [](u16 element, char* target) { *reinterpret_cast<u16*>(target) = element; });
}

}  // namespace einloom::kernels
