// Copies one operand's tile into shared memory, in the operand's own memory order. An element's
// address is one entry of the table of its free side plus one entry of the table of the depth.
#pragma once

#include "indexing.cuh"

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
template <bool Swizzled>
EINLOOM_DEVICE char* tile_address(const OperandLayout& operand, char* tile, u32 first_line,
                                  u32 line, u32 position) {
  u32 offset = position * operand.element_bytes;
  if constexpr (Swizzled && !kSpecialized) {
    offset = position / kSwizzleWidth * kSwizzleBlockBytes + position % kSwizzleWidth * 2 +
             (first_line + line) * kSwizzleLineBytes;
    return tile + (offset ^ (offset / 8 & 0x70));
  } else if constexpr (Swizzled) {
    offset = position / kSwizzleWidth * kSwizzleBlockBytes +
             ((position % kSwizzleWidth * 2) ^ ((first_line % 8 + line) % 8 * 16));
  } else if (swaps_halves(operand.element_bytes, operand.k_major != 0)) {
    offset ^= half_swap(first_line % 8 + line);
  }
  const u32 line_bytes = Swizzled ? kSwizzleLineBytes : operand.line_bytes;
  return tile + static_cast<int>(line * line_bytes + offset) +
         static_cast<int>(first_line * line_bytes);
}

// Visits this thread's vectors in batches: all of a batch's fetch(address) calls come before its
// place(fetched, target) calls, so that their latencies overlap.
template <u32 Batch, bool Swizzled, class Fetch, class Place>
EINLOOM_DEVICE void for_each_vector(const GatherJob& job, Fetch fetch, Place place) {
  const OperandLayout& operand = job.operand;
  const u32 lanes_along = operand.lanes_along.value;
  const Division<u32> lane = divide(job.thread, operand.lanes_along);
  if (lanes_along * operand.lanes_across < kLoaderThreads &&
      lane.quotient >= operand.lanes_across) {
    return;
  }
  const i64* along_table = operand.k_major != 0 ? job.depth_table : job.free_table;
  const i64* across_table =
      (operand.k_major != 0 ? job.free_table : job.depth_table) + lane.quotient;
  EINLOOM_UNROLL_LAYOUT
  for (u32 first_vector = 0; first_vector < operand.vectors_per_line; first_vector += lanes_along) {
    const u32 vector = first_vector + lane.remainder;
    if (first_vector + lanes_along > operand.vectors_per_line &&
        vector >= operand.vectors_per_line) {
      break;
    }
    const u32 in_memory_order = vector * operand.vector;
    u32 position = in_memory_order;
    if (operand.outer_depth_first != 0) {
      const Division<u32> within = divide(position, job.depth.outer_box);
      position = within.remainder * job.depth.inner_box.value + within.quotient;
    }
    const i64 along_offset = along_table[position];
    position = lands_transposed(operand) ? in_memory_order : position;
    const auto run_batch = [&](u32 first, bool whole_batch) {
      const auto for_each_line = [&](auto function) {
        EINLOOM_UNROLL
        for (u32 i = 0; i < Batch; ++i) {
          const u32 start = first + i * operand.lanes_across;
          const bool whole =
              whole_batch || (kSpecialized && start + operand.lanes_across <= operand.lines);
          const bool none = kSpecialized && start >= operand.lines;
          if (whole || (!none && start + lane.quotient < operand.lines)) {
            function(i, start);
          }
        }
      };
      decltype(fetch(i64{})) fetched[Batch] = {};
      for_each_line(
          [&](u32 i, u32 start) { fetched[i] = fetch(along_offset + across_table[start]); });
      for_each_line([&](u32 i, u32 start) {
        place(fetched[i],
              tile_address<Swizzled>(operand, job.tile, start, lane.quotient, position));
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
  }
}

template <u32 MinBytes, bool Swizzled>
EINLOOM_DEVICE void gather_async(const GatherJob& job) {
  with_width<MinBytes>(job.operand.vector * job.operand.element_bytes, [&](auto width) {
    for_each_vector<kSpecialized ? 8 : 4, Swizzled>(
        job, [](i64 address) { return address; },
        [](i64 address, char* target) {
          ptx::copy_async<decltype(width)::kValue>(target, address);
        });
  });
}

template <u32 Batch, bool Swizzled>
EINLOOM_DEVICE void gather_through_registers(const GatherJob& job) {
  for_each_vector<Batch, Swizzled>(
      job, [](i64 address) { return address >= 0 ? ptx::load_global<u16>(address) : u16{}; },
      [](u16 element, char* target) { *reinterpret_cast<u16*>(target) = element; });
}

}  // namespace einloom::kernels
