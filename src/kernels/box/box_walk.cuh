// Finding a box, walking through it, and copying an input's part of it to shared memory.
#pragma once

#include "kernels/box/layout.hpp"
#include "kernels/common/indexing.cuh"

namespace einloom::kernels {

struct alignas(16) Corner {
  i64 address[kTensorCount];
  u32 edge[kTensorCount];
};

EINLOOM_DEVICE Corner moved(const BoxLayout& layout, Corner corner, u32 first_mode, u32 modes,
                            u32 index) {
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = 0; i < modes; ++i) {
    const GridMode& mode = layout.grid[first_mode + i];
    u32 coordinate = index;
    if (i + 1 < modes) {
      const Division<u32> division = divide(index, mode.count);
      coordinate = division.remainder;
      index = division.quotient;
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

// Calls function(place) for every round, inside the tensor or not. A built-in kernel unrolls only a
// `Short` function.
template <bool Short = false, class Function>
EINLOOM_DEVICE void for_each_round(const BoxLayout& layout, const Rounds& rounds,
                                   const Place& start, Function function) {
  EINLOOM_UNROLL_LAYOUT
  for (u32 outer = 0; outer < rounds.outer.total; ++outer) {
    Place place = outer == 0 ? start : start + place_of(layout, rounds.outer, outer);
    const auto visit = [&] {
      function(place);
      place = place + rounds.inner.step;
    };
    if constexpr (Short && !kSpecialized) {
      EINLOOM_UNROLL_SOME
      for (u32 left = rounds.inner.count.value; left > 0; --left) {
        visit();
      }
    } else {
      EINLOOM_UNROLL_LAYOUT
      for (u32 inner = 0; inner < rounds.inner.count.value; ++inner) {
        visit();
      }
    }
  }
}

template <bool Short = false, class Function>
EINLOOM_DEVICE void for_each_inside(const BoxLayout& layout, const Rounds& rounds,
                                    const Place& start, Function function) {
  for_each_round<Short>(layout, rounds, start, [&](const Place& place) {
    if (is_inside(place, rounds)) {
      function(place);
    }
  });
}

// For a path that is seldom taken. What it shares with the usual one would be computed ahead of
// both, and spill.
EINLOOM_DEVICE Place recomputed(Place place) {
  place.coordinates = ptx::opaque(place.coordinates);
  place.shared[0] = ptx::opaque(place.shared[0]);
  place.global[0] += ptx::opaque(0);
  return place;
}

template <class T>
EINLOOM_DEVICE T& shared_at(u32 offset) {
  return *reinterpret_cast<T*>(ptx::shared_memory() + offset);
}

// For what cp.async cannot do: single 16-bit elements, and vectors whose place in shared memory is
// aligned only for their elements. The loads go in batches, so that their latencies overlap.
template <u32 Bytes, u32 ElementBytes>
EINLOOM_DEVICE void copy_through_registers(const BoxLayout& layout, const Rounds& rounds,
                                           const Place& start) {
  using Elements = Vector<Bits<ElementBytes>, Bytes / ElementBytes>;
  constexpr u32 kBatch = Bytes == 16 ? 4 : (kSpecialized ? 16 : 8);
  Place place = start;
  u32 inner = 0;
  u32 outer = 0;
  EINLOOM_UNROLL_LAYOUT
  for (u32 first = 0; first < rounds.outer.total * rounds.inner.count.value; first += kBatch) {
    Bits<Bytes> data[kBatch] = {};
    u32 targets[kBatch];
    bool wanted[kBatch];
    EINLOOM_UNROLL
    for (u32 i = 0; i < kBatch; ++i) {
      wanted[i] = outer < rounds.outer.total && is_inside(place, rounds);
      targets[i] = place.shared[0];
      if (wanted[i]) {
        data[i] = ptx::load_global<Bits<Bytes>>(place.global[0]);
      }
      place = place + rounds.inner.step;
      if (++inner == rounds.inner.count.value) {
        inner = 0;
        place = start + place_of(layout, rounds.outer, ++outer);
      }
    }
    EINLOOM_UNROLL
    for (u32 i = 0; i < kBatch; ++i) {
      if (wanted[i]) {
        static_assert(sizeof(Elements) ==
                      Bytes);  // NVRTC 12.8 casts only to a type that it has seen
        const auto elements = __builtin_bit_cast(Elements, data[i]);
        EINLOOM_UNROLL
        for (u32 j = 0; j < Bytes / ElementBytes; ++j) {
          shared_at<Bits<ElementBytes>>(targets[i] + j * ElementBytes) = elements.values[j];
        }
      }
    }
  }
}

template <BoxKernel Kernel, u32 LeastBytes>
EINLOOM_DEVICE void copy_rounds(const BoxLayout& layout, const Rounds& rounds, const Place& start,
                                u32 bytes, const BoxTensor& tensor) {
  if (LeastBytes == 2 && bytes == 2) {
    copy_through_registers<2, 2>(layout, rounds, start);
  } else if (Kernel == BoxKernel::Map && bytes == 16 && tensor.method == CopyMethod::Scatter) {
    with_width<2>(bytes_of(tensor.type), [&](auto width) {
      constexpr u32 kElementBytes = decltype(width)::kValue;
      if constexpr (kElementBytes != 16) {
        copy_through_registers<16, kElementBytes>(layout, rounds, start);
      }
    });
  } else if (Kernel == BoxKernel::Copy && bytes == 16 && tensor.method == CopyMethod::Scatter) {
    if constexpr (Kernel == BoxKernel::Copy && LeastBytes != 16) {
      copy_through_registers<16, LeastBytes>(layout, rounds, start);
    }
  } else if (bytes == 16 && tensor.method == CopyMethod::PastL1) {
    for_each_inside<true>(layout, rounds, start, [](const Place& place) {
      ptx::copy_past_l1(&shared_at<char>(place.shared[0]), place.global[0]);
    });
  } else {
    with_width<LeastBytes == 2 ? 4 : LeastBytes>(bytes, [&](auto width) {
      for_each_inside<true>(layout, rounds, start, [](const Place& place) {
        ptx::copy_through_l1<decltype(width)::kValue>(&shared_at<char>(place.shared[0]),
                                                      place.global[0]);
      });
    });
  }
}

// The last vector of a tensor may reach past its allocation. That would not fault, but memory
// checkers report it. So the few boxes that come near the end take a compact loop, which stops
// there.
EINLOOM_DEVICE void copy_covering(const BoxLayout& layout, const Rounds& rounds, const Place& start,
                                  bool near_end, i64 end) {
  const auto copy = [&](const Place& place, bool guarded) {
    const u32 early = static_cast<u32>(place.global[0]) % 16;
    const i64 source = place.global[0] & -16;
    const u32 target = place.shared[0] - early;
    if (((place.coordinates - early) & rounds.guards) != 0) {
      return;
    }
    if (!guarded || source + 16 <= end) {
      ptx::copy_past_l1(&shared_at<char>(target), source);
      return;
    }
    EINLOOM_NO_UNROLL
    for (u32 offset = 0; source + offset < end; offset += 2) {
      shared_at<u16>(target + offset) = ptx::load_global<u16>(source + offset);
    }
  };
  if (!near_end) {
    for_each_round<true>(layout, rounds, start, [&](const Place& place) { copy(place, false); });
    return;
  }
  EINLOOM_NO_UNROLL
  for (u32 round = 0; round < rounds.outer.total * rounds.inner.count.value; ++round) {
    const Division<u32> parts = divide(round, rounds.inner.count);
    copy(start + place_of(layout, rounds.outer, parts.quotient) +
             rounds.inner.step * parts.remainder,
         true);
  }
}

// Where the input's part of the box at `address` starts, within a stage.
EINLOOM_DEVICE u32 offset_of(const BoxTensor& tensor, i64 address) {
  return tensor.offset +
         (tensor.method == CopyMethod::Covering ? static_cast<u32>(address) % 32 : 0);
}

// Starts to copy the input's part of a box. Positions outside the tensor are left as they are.
// Above 2, LeastBytes is the size of its elements.
template <BoxKernel Kernel, u32 LeastBytes>
EINLOOM_DEVICE void copy_box(const BoxLayout& layout, const Arguments& arguments, u32 input,
                             const Place& lane, i64 address, u32 edge, u32 stage) {
  const BoxTensor& tensor = layout.tensors[input];
  const Walk& walk = layout.walks[input];
  if (!has_lane(walk)) {
    return;
  }
  const u32 shared_offset = stage + offset_of(tensor, address);
  if (tensor.method == CopyMethod::Covering) {
    const i64 end = arguments.address[input] + tensor.end;
    copy_covering(layout, walk.rounds, lane + Place{{address, 0}, {shared_offset, 0, 0}, edge},
                  address + tensor.box_end + 16 > end, end);
    return;
  }
  const u32 element =
      LeastBytes > 2 || Kernel == BoxKernel::Copy ? LeastBytes : bytes_of(tensor.type);
  const auto copy = [&](u32 offset, u32 bytes) {
    copy_rounds<Kernel, LeastBytes>(
        layout, walk.rounds,
        lane + Place{{address + offset, 0}, {shared_offset + offset, 0, 0}, edge}, bytes, tensor);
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
