// Finding a box, walking through it, and copying an input's part of it to shared memory.
#pragma once

#include "box_layout.hpp"
#include "indexing.cuh"

namespace einloom::kernels {

struct Corner {
  i64 address[kTensorCount];
  u32 edge[kTensorCount];
};

EINLOOM_DEVICE Corner moved(const BoxLayout& layout, Corner corner, u32 first_mode, u32 modes, u32 index) {
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = 0; i < modes; ++i) {
    const GridMode& mode = layout.grid[first_mode + i];
    u32 coordinate = index;
    if (i + 1 < modes) {
      const Division<u64> division = divide(index, mode.count, false);
      coordinate = static_cast<u32>(division.remainder);
      index = static_cast<u32>(division.quotient);
    }
    const bool last = coordinate + 1 == static_cast<u32>(mode.count.value);
    EINLOOM_UNROLL
    for (u32 tensor = 0; tensor < kTensorCount; ++tensor) {
      corner.address[tensor] += mode.step[tensor] * coordinate;
      corner.edge[tensor] += last ? mode.edge[tensor] : 0;
    }
  }
  return corner;
}

EINLOOM_DEVICE Corner tile_corner(const BoxLayout& layout, const Arguments& arguments, u32 tile) {
  const i64* at = arguments.address;
  return moved(layout, {{at[kA], at[kB], at[kC], at[kD]}, {}}, 0, layout.tile_modes, tile);
}

EINLOOM_DEVICE Place place_of(const BoxLayout& layout, const Digits& digits, u32 index) {
  Place place{};
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = 0; i < digits.count; ++i) {
    const Digit& digit = layout.digits[digits.first + i];
    u32 coordinate = index;
    if (i + 1 < digits.count) {
      const Division<u32> division = divide(index, digit.count);
      coordinate = division.remainder;
      index = division.quotient;
    }
    place = place + digit.step * coordinate;
  }
  return place;
}

EINLOOM_DEVICE bool has_lane(const Walk& walk) { return ptx::thread_index() < walk.lanes.total; }

EINLOOM_DEVICE Place lane_of(const BoxLayout& layout, const Walk& walk) {
  return place_of(layout, walk.lanes, ptx::thread_index()) + Place{{}, {}, walk.start};
}

EINLOOM_DEVICE bool is_inside(const Place& place, const Rounds& rounds) {
  return (place.coordinates & rounds.guards) == 0;
}

// Calls function(place) for every round, inside the tensor or not.
template <class Function>
EINLOOM_DEVICE void for_each_round(const BoxLayout& layout, const Rounds& rounds, const Place& start,
                                   Function function) {
  EINLOOM_UNROLL_LAYOUT
  for (u32 outer = 0; outer < rounds.outer.total; ++outer) {
    Place place = start + place_of(layout, rounds.outer, outer);
    EINLOOM_UNROLL_LAYOUT
    for (u32 inner = 0; inner < rounds.inner.count.value; ++inner) {
      function(place);
      place = place + rounds.inner.step;
    }
  }
}

template <class Function>
EINLOOM_DEVICE void for_each_inside(const BoxLayout& layout, const Rounds& rounds, const Place& start,
                                    Function function) {
  for_each_round(layout, rounds, start, [&](const Place& place) {
    if (is_inside(place, rounds)) {
      function(place);
    }
  });
}

template <class T>
EINLOOM_DEVICE T& shared_at(u32 offset) {
  return *reinterpret_cast<T*>(ptx::shared_memory() + offset);
}

// cp.async moves 4 bytes at least. These loads go in batches, so that their latencies overlap.
EINLOOM_DEVICE void copy_through_registers(const BoxLayout& layout, const Rounds& rounds, const Place& start) {
  constexpr u32 kBatch = kSpecialized ? 16 : 8;
  const u32 count = rounds.inner.count.value;
  EINLOOM_UNROLL_LAYOUT
  for (u32 outer = 0; outer < rounds.outer.total; ++outer) {
    const Place line = start + place_of(layout, rounds.outer, outer);
    EINLOOM_UNROLL_LAYOUT
    for (u32 first = 0; first < count; first += kBatch) {
      u16 values[kBatch] = {};
      const auto for_each = [&](auto function) {
        EINLOOM_UNROLL
        for (u32 i = 0; i < kBatch; ++i) {
          const Place place = line + rounds.inner.step * (first + i);
          if (first + i < count && is_inside(place, rounds)) {
            function(values[i], place);
          }
        }
      };
      for_each([](u16& value, const Place& place) { value = ptx::load_global<u16>(place.global[0]); });
      for_each([](u16 value, const Place& place) { shared_at<u16>(place.shared[0]) = value; });
    }
  }
}

EINLOOM_DEVICE void copy_rounds(const BoxLayout& layout, const Rounds& rounds, const Place& start, u32 bytes,
                                bool reread) {
  if (bytes == 2) {
    copy_through_registers(layout, rounds, start);
  } else if (bytes == 16 && !reread) {
    for_each_inside(layout, rounds, start, [](const Place& place) {
      ptx::copy_past_l1(&shared_at<char>(place.shared[0]), place.global[0]);
    });
  } else {
    with_width<4>(bytes, [&](auto width) {
      for_each_inside(layout, rounds, start, [](const Place& place) {
        ptx::copy_through_l1<decltype(width)::kValue>(&shared_at<char>(place.shared[0]), place.global[0]);
      });
    });
  }
}

// Starts to copy the input's part of a box. Positions outside the tensor are left as they are.
EINLOOM_DEVICE void copy_box(const BoxLayout& layout, u32 input, const Place& lane, i64 address, u32 edge,
                             u32 shared_offset) {
  const BoxTensor& tensor = layout.tensors[input];
  const Walk& walk = layout.walks[input];
  if (!has_lane(walk)) {
    return;
  }
  const u32 element = bytes_of(tensor.type);
  const auto copy = [&](u32 offset, u32 bytes) {
    copy_rounds(layout, walk.rounds, lane + Place{{address + offset, 0}, {shared_offset + offset, 0, 0}, edge},
                bytes, tensor.reread != 0);
  };
  // A pointer that is not aligned for vectors has each of them copied element by element.
  const bool aligned = tensor.copy_bytes == element || (address & (tensor.copy_bytes - 1)) == 0;
  if (kSpecialized && aligned) {
    copy(0, tensor.copy_bytes);
    return;
  }
  const u32 bytes = !kSpecialized && aligned ? tensor.copy_bytes : element;
  EINLOOM_NO_UNROLL
  for (u32 offset = 0; offset < tensor.copy_bytes; offset += bytes) {
    copy(offset, bytes);
  }
}

}  // namespace einloom::kernels
