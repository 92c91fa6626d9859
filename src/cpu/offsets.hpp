// Offset tables: they let packing and storing treat any list of modes as one index.
#pragma once

#include "problem/problem.hpp"

namespace einloom::detail::cpu {

// For the loops that sum where the inputs lie: their outputs or terms at a time, and the terms that
// repay a team of threads.
constexpr int64_t kBlock = 256;
constexpr int64_t kLeastParallelWork = int64_t{1} << 16;

inline int64_t offset_of(const Modes& modes, Tensor tensor, int64_t index) {
  int64_t offset = 0;
  for (const Mode& mode : modes) {
    offset += index % mode.extent * mode.stride[tensor];
    index /= mode.extent;
  }
  return offset;
}

// Divides once per run of the first mode, not once per entry.
inline void fill_offsets(const Modes& modes, Tensor tensor, int64_t first, int64_t count,
                         int64_t* table) {
  const int64_t extent = modes.empty() ? 1 : modes[0].extent;
  const int64_t stride = modes.empty() ? 0 : modes[0].stride[tensor];
  for (int64_t done = 0; done < count;) {
    const int64_t base = offset_of(modes, tensor, first + done);
    const int64_t run = std::min(count - done, extent - (first + done) % extent);
    for (int64_t i = 0; i < run; ++i) {
      table[done + i] = base + i * stride;
    }
    done += run;
  }
}

}  // namespace einloom::detail::cpu
