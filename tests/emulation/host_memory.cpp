// Copies and barriers of the host PTX layer.
#include <array>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "emulation/host_ptx.hpp"

namespace einloom::kernels::ptx {
namespace {

using emulation::require;

struct Copy {
  void* destination;
  const void* source;  // null for zeros
  u32 bytes;           // 0 marks the end of a group
};

std::vector<Copy>& pending_copies() {
  thread_local std::array<std::vector<Copy>, 1024> by_thread;
  return by_thread[thread_index()];
}

void land(const std::vector<Copy>& copies) {
  for (const Copy& copy : copies) {
    if (copy.source != nullptr) {
      std::memcpy(copy.destination, copy.source, copy.bytes);
    } else if (copy.bytes != 0) {
      std::memset(copy.destination, 0, copy.bytes);
    }
  }
}

// An mbarrier's 8 bytes. Bytes in flight hold the phase open as one more missing arrival each 128.
struct Mbarrier {
  u32 parity;
  u16 missing;
  u16 arrivals;

  void count_down(u32 count) {
    require(missing >= count, "a barrier gets no more arrivals than it expects");
    missing -= count;
    if (missing == 0) {
      missing = arrivals;
      parity ^= 1;
    }
  }
};

constexpr u32 kBytesPerArrival = 128;

Mbarrier& state_of(u64* barrier) { return *reinterpret_cast<Mbarrier*>(barrier); }

u32 lines_of(const HostTensorMap& map) {
  return std::accumulate(map.box + 1, map.box + kTensorMapRank, 1U, std::multiplies<>());
}

void copy_box(char* destination, const HostTensorMap& map,
              const std::array<u32, kTensorMapRank>& at) {
  for (u32 line = 0; line < lines_of(map); ++line) {
    for (u32 position = 0; position < map.box[0]; ++position) {
      std::array<u32, kTensorMapRank> index = at;
      index[0] += position;
      for (u32 i = 1, rest = line; i < kTensorMapRank; rest /= map.box[i++]) {
        index[i] += rest % map.box[i];
      }
      bool inside = true;
      i64 address = map.address;
      for (u32 i = 0; i < kTensorMapRank; ++i) {
        inside = inside && index[i] < map.extents[i];
        address += static_cast<i64>(index[i] * map.stride_bytes[i]);
      }
      const u16 value = inside ? load_global<u16>(address) : 0;
      std::memcpy(destination + ((line * 128 + position * 2) ^ (line % 8 * 16)), &value, 2);
    }
  }
}

}  // namespace

void* checked_address(i64 address, u32 bytes) {
  require(address % bytes == 0, "an access is aligned to its width");
  return reinterpret_cast<void*>(address);
}

void start_copy(void* destination, i64 source, u32 bytes) {
  require(shared_address(destination) % bytes == 0, "a copy's target is aligned to its width");
  // The target is undefined from now on, which exposes a stage that is still being read.
  std::memset(destination, 0xFF, bytes);
  void* checked = checked_address(source, bytes);
  pending_copies().push_back({destination, source >= 0 ? checked : nullptr, bytes});
}

void wait_for_copies() { land(std::exchange(pending_copies(), {})); }

void close_copy_group() { pending_copies().push_back({}); }

void land_copy_groups(u32 pending) {
  std::vector<Copy>& copies = pending_copies();
  auto end = copies.end();
  for (u32 marks = 0; end != copies.begin(); --end) {
    if (end[-1].bytes == 0 && marks++ == pending) {
      break;
    }
  }
  land({copies.begin(), end});
  copies.erase(copies.begin(), end);
}

void sync_warp() {
  const char nothing = 0;
  emulation::exchange_in_warp(&nothing, 1);
}

void store_matrices(void* line, const u32 (&words)[4], bool transpose) {
  require(shared_address(line) % 16 == 0, "stmatrix lines are aligned to 16 bytes");
  const emulation::LaneData* lanes = emulation::exchange_in_warp(words, sizeof(words));
  const u32 matrix = thread_index() % kWarpSize / 8;
  const u32 own = thread_index() % 8;
  for (u32 i = 0; i < 8; ++i) {
    const u32 row = transpose ? i : own;
    const u32 column = transpose ? own : i;
    std::memcpy(static_cast<u16*>(line) + i,
                &lanes[4 * row + column / 2].bytes[4 * matrix + column % 2 * 2], 2);
  }
}

void init_barrier(u64* barrier, u32 arrivals) {
  state_of(barrier) = {0, static_cast<u16>(arrivals), static_cast<u16>(arrivals)};
}

void arrive(u64* barrier) { state_of(barrier).count_down(1); }

void arrive_after_copies(u64* barrier) {
  emulation::defer([barrier, copies = std::exchange(pending_copies(), {})] {
    land(copies);
    arrive(barrier);
  });
}

void wait(u64* barrier, u32 parity) {
  emulation::wait_while_equal(state_of(barrier).parity, parity);
}

void arrive_expecting(u64* barrier, u32 bytes) {
  state_of(barrier).missing += bytes / kBytesPerArrival;
  arrive(barrier);
}

void copy_bulk(void* destination, i64 source, u32 bytes, u64* barrier) {
  const void* from = checked_address(source, 16);
  std::memset(destination, 0xFF, bytes);
  emulation::defer([=] {
    std::memcpy(destination, from, bytes);
    state_of(barrier).count_down(bytes / kBytesPerArrival);
  });
}

void load_box(void* destination, const TensorMap& map, const u32 (&at)[kTensorMapRank],
              u64* barrier) {
  HostTensorMap host{};
  std::memcpy(&host, &map, sizeof(host));
  require(shared_address(destination) % 1024 == 0, "a swizzled box is aligned to 1024 bytes");
  require(host.address % 16 == 0 && at[0] % 8 == 0, "a box starts on a multiple of 16 bytes");
  const u32 bytes = host.box[0] * lines_of(host) * 2;
  std::memset(destination, 0xFF, bytes);
  emulation::defer([=, index = std::to_array(at)] {
    copy_box(static_cast<char*>(destination), host, index);
    state_of(barrier).count_down(bytes / kBytesPerArrival);
  });
}

}  // namespace einloom::kernels::ptx
