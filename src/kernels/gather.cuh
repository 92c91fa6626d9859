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

template <bool Swizzled>
EINLOOM_DEVICE u32 tile_offset(const OperandLayout& operand, u32 line, u32 position) {
  if constexpr (Swizzled) {
    const u32 in_line = (position % kSwizzleWidth * 2) ^ (line % 8 * 16);
    return position / kSwizzleWidth * kSwizzleBlockBytes + line * kSwizzleLineBytes + in_line;
  } else {
    return line * operand.line_bytes + position * operand.element_bytes;
  }
}

// Visits this thread's vectors in batches: all of a batch's fetch(address) calls come before its
// place(fetched, line, position) calls, so that their latencies overlap.
template <u32 Batch, class Fetch, class Place>
EINLOOM_DEVICE void for_each_vector(const GatherJob& job, Fetch fetch, Place place) {
  const OperandLayout& operand = job.operand;
  const i64* along_table = operand.k_major != 0 ? job.depth_table : job.free_table;
  const i64* across_table = operand.k_major != 0 ? job.free_table : job.depth_table;
  const u32 lanes_along = operand.lanes_along.value;
  const Division<u32> lane = divide(job.thread, operand.lanes_along);
  if (lanes_along * operand.lanes_across < kLoaderThreads &&
      lane.quotient >= operand.lanes_across) {
    return;
  }
  EINLOOM_UNROLL_LAYOUT
  for (u32 first_vector = 0; first_vector < operand.vectors_per_line; first_vector += lanes_along) {
    const u32 vector = first_vector + lane.remainder;
    if (first_vector + lanes_along > operand.vectors_per_line &&
        vector >= operand.vectors_per_line) {
      break;
    }
    u32 position = vector * operand.vector;
    if (operand.outer_depth_first != 0) {
      const Division<u32> within = divide(position, job.depth.outer_box);
      position = within.remainder * job.depth.inner_box.value + within.quotient;
    }
    const i64 along_offset = along_table[position];
    EINLOOM_UNROLL_LAYOUT
    for (u32 first = 0; first < operand.lines; first += Batch * operand.lanes_across) {
      const auto for_each_line = [&](auto function) {
        EINLOOM_UNROLL
        for (u32 i = 0; i < Batch; ++i) {
          const u32 start = first + i * operand.lanes_across;
          const bool whole = kSpecialized && start + operand.lanes_across <= operand.lines;
          const bool none = kSpecialized && start >= operand.lines;
          if (whole || (!none && start + lane.quotient < operand.lines)) {
            function(i, start + lane.quotient);
          }
        }
      };
      decltype(fetch(i64{})) fetched[Batch] = {};
      for_each_line([&](u32 i, u32 line) { fetched[i] = fetch(along_offset + across_table[line]); });
      for_each_line([&](u32 i, u32 line) { place(fetched[i], line, position); });
    }
  }
}

template <u32 MinBytes, bool Swizzled>
EINLOOM_DEVICE void gather_async(const GatherJob& job) {
  with_width<MinBytes>(job.operand.vector * job.operand.element_bytes, [&](auto width) {
    for_each_vector<kSpecialized ? 8 : 4>(
        job, [](i64 address) { return address; },
        [&](i64 address, u32 line, u32 position) {
          char* target = job.tile + tile_offset<Swizzled>(job.operand, line, position);
          ptx::copy_async<decltype(width)::kValue>(target, address, address >= 0);
        });
  });
}

// 16-bit elements, singly or in vectors of 8 along the depth's outer axis.
template <u32 Count, u32 Batch, bool Swizzled>
EINLOOM_DEVICE void gather_through_registers(const GatherJob& job) {
  using Fetched = Bits<2 * Count>;
  for_each_vector<Batch>(
      job, [](i64 address) { return address >= 0 ? ptx::load_global<Fetched>(address) : Fetched{}; },
      [&](const Fetched& fetched, u32 line, u32 position) {
        EINLOOM_UNROLL
        for (u32 i = 0; i < Count; ++i) {
          const u32 offset =
              tile_offset<Swizzled>(job.operand, line, position + i * job.depth.inner_box.value);
          *reinterpret_cast<u16*>(job.tile + offset) =
              static_cast<u16>(fetched.values[i / 2] >> (i % 2 * 16));
        }
      });
}

}  // namespace einloom::kernels
