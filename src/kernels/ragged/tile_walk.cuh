// The addresses of a tile that spans many blocks, each with strides of its own.
#pragma once

#include "kernels/ragged/table.cuh"

namespace einloom::kernels {

template <class T>
EINLOOM_DEVICE T& in_shared(u32 address) {
  return *reinterpret_cast<T*>(ptx::shared_pointer(address));
}

EINLOOM_DEVICE u32 quotient_of(u32 value, u32 divisor) {
  return value < divisor ? 0 : value / divisor;
}

EINLOOM_DEVICE Spot spot_at(Table table, const RaggedAxis& axis, u32 index) {
  const Band* bands = table.list<Band>(axis.bands);
  u32 number = 0;
  EINLOOM_NO_UNROLL
  for (u32 count = axis.band_count; count > 1; count -= count / 2) {
    number += bands[number + count / 2].start <= index ? count / 2 : 0;
  }
  const auto band = table.read<Band>(axis.bands, number);
  const u32 line = quotient_of(index - band.start, band.extents[0]);
  const u32 plane = quotient_of(line, band.extents[1]);
  const u32 along = index - band.start - line * band.extents[0];
  const u32 run = least(band.extents[0] - along, ~0U >> kBandBits);
  return {number | run << kBandBits, {along, line - plane * band.extents[1], plane}};
}

EINLOOM_DEVICE u32 band_of(const Spot& spot) { return spot.band_and_run & ((1U << kBandBits) - 1); }

// Some indices of one axis.
struct Stretch {
  u32 spots;
  u32 count;
};

// Elements at equal distances, both in shared and in global memory.
struct Run {
  u32 count;
  u32 cell;
  u32 place;
  u32 pitch;
  i64 address;
  int stride;
};

// Calls visit(run) for Batch elements at a time, of which the last time there may be fewer.
template <class T, u32 Batch, class Visit>
EINLOOM_DEVICE void in_batches(Run run, Visit visit) {
  EINLOOM_NO_UNROLL
  for (;; run.count -= Batch) {
    visit(run);
    if (run.count <= Batch) {
      return;
    }
    run.place += Batch * run.pitch;
    run.address += i64{run.stride} * static_cast<int>(Batch * sizeof(T));
  }
}

template <class T>
EINLOOM_DEVICE i64 address_in(const Run& run, u32 index) {
  return run.address + i64{run.stride} * static_cast<int>(index * sizeof(T));
}

template <class T, u32 Batch>
EINLOOM_DEVICE void load_run(const Run& whole) {
  in_batches<T, Batch>(whole, [](const Run& run) {
    repeat<Batch>([&](u32 i) {
      ptx::copy_through_l1_if<sizeof(T)>(i == 0 || i < run.count, run.place + i * run.pitch,
                                         address_in<T>(run, i));
    });
  });
}

template <class T, u32 Batch>
EINLOOM_DEVICE void store_run(const Run& whole) {
  in_batches<T, Batch>(whole, [](const Run& run) {
    T values[Batch];
    repeat<Batch>([&](u32 i) {
      values[i] = in_shared<T>(i == 0 || i < run.count ? run.place + i * run.pitch : run.place);
    });
    repeat<Batch>([&](u32 i) {
      ptx::store_global_if(i == 0 || i < run.count, address_in<T>(run, i), values[i]);
    });
  });
}

// `shared` is the address of the block's shared memory.
template <class T>
class TileWalk {
 public:
  EINLOOM_DEVICE TileWalk(u32 shared, const Sheet& sheet, const RaggedTensor& tensor,
                          bool is_c = false)
      : shared_(shared), sheet_(sheet), tensor_(tensor), is_c_(is_c) {}

  // Calls visit(run) for this thread's share. `warp` counts among those that share the tile.
  template <class Visit>
  EINLOOM_DEVICE void for_each_run(u32 tile, Stretch lanes, Stretch walks, u32 warp,
                                   Visit visit) const {
    const u32 lane = ptx::thread_index() % kWarpSize;
    const u32 lane_bits = sheet_.lane_bits;
    const u32 warp_bits = sheet_.warp_bits;
    const u32 pitch = sheet_.walk_pitch;
    const u32 step_bits = 5 - lane_bits;
    const u32 first_walk = (warp >> warp_bits) * sheet_.walk;
    const u32 end = least(first_walk + sheet_.walk, walks.count);
    const Table cells{table().address + i64{4} * sheet_.cells};
    const u32 walk_bands = sheet_.walk_bands;
    const bool is_unusual = (sheet_.further_words | tensor_.is_scattered) != 0;
    const i64 origin = tensor_.address;
    EINLOOM_NO_UNROLL
    for (u32 own = (warp & ~(~0U << warp_bits)) * kWarpSize + (lane & ~(~0U << lane_bits));
         own < lanes.count; own += kWarpSize << warp_bits) {
      const Spot across = in_shared<Spot>(lanes.spots + own * sizeof(Spot));
      EINLOOM_NO_UNROLL
      for (u32 walk = first_walk + (lane >> lane_bits); walk < end;) {
        const Spot along = in_shared<Spot>(walks.spots + walk * sizeof(Spot));
        const u32 number = band_of(across) * walk_bands + band_of(along);
        const auto cell = cells.read<Cell>(0, number);
        const i64 start = is_unusual ? unusual_start(cell.position, number, across, along)
                                     : origin + cell.position;
        const u32 offset =
            offset_of(across, cell.lane_strides) + offset_of(along, cell.walk_strides);
        const u32 count =
            ((least(along.band_and_run >> kBandBits, end - walk) - 1) >> step_bits) + 1;
        visit(Run{count, number, tile + own * static_cast<u32>(sizeof(T)) + walk * pitch,
                  pitch << step_bits, element_address<T>(start, offset),
                  cell.walk_strides[0] << step_bits});
        walk += count << step_bits;
      }
    }
  }

  // Each thread looks up some of the pointers of a local group.
  EINLOOM_DEVICE void keep_pointers(u32 threads) const {
    EINLOOM_NO_UNROLL
    for (u32 cell = ptx::thread_index(); cell < sheet_.cell_count; cell += threads) {
      kept_pointer(cell) =
          block_address(tensor_, table().template read<Cell>(sheet_.cells, cell).position);
    }
  }

 private:
  EINLOOM_DEVICE const RaggedTile& tile() const { return in_shared<RaggedTile>(shared_); }
  EINLOOM_DEVICE const RaggedGroup& group() const {
    return in_shared<RaggedGroup>(shared_ + sizeof(RaggedTile));
  }
  EINLOOM_DEVICE Table table() const { return {tile().table}; }

  EINLOOM_DEVICE i64& kept_pointer(u32 cell) const {
    return in_shared<i64>(shared_ + sheet_.pointers + 8 * (cell + (is_c_ ? sheet_.cell_count : 0)));
  }

  // Sums may wrap on the way, but a block's span fits.
  EINLOOM_DEVICE static u32 offset_of(const Spot& spot, const int (&strides)[kDirectModes]) {
    return spot.coordinates[0] * strides[0] + spot.coordinates[1] * strides[1] +
           spot.coordinates[2] * strides[2];
  }

  // An axis with further modes has them in place of its last direct one, whose stride is then 0.
  EINLOOM_DEVICE i64 unusual_start(i64 position, u32 cell, const Spot& across,
                                   const Spot& along) const {
    const i64 block = tensor_.is_scattered != 0 && group().is_local != 0
                          ? kept_pointer(cell)
                          : block_address(tensor_, position);
    const u32* stride =
        table().template list<u32>(sheet_.further_strides + cell * sheet_.further_words);
    u32 offset = 0;
    EINLOOM_NO_UNROLL
    for (u32 i = sheet_.further_words == 0 ? 3 : 0; i < 3; ++i) {
      u32 index = tile().batch;
      u32 count = group().batch_modes;
      TablePlace extents = group().batch_extents;
      if (i < 2) {
        const RaggedAxis& axis = group().axes[i == 0 ? sheet_.lane_axis : sheet_.walk_axis];
        index = i == 0 ? across.coordinates[2] : along.coordinates[2];
        count = axis.further_modes;
        extents = table()
                      .template list<Band>(axis.bands)[i == 0 ? band_of(across) : band_of(along)]
                      .further_extents;
      }
      EINLOOM_NO_UNROLL
      for (u32 mode = 0; mode < count; ++mode) {
        const u32 extent = table().template read<u32>(extents, mode);
        const u32 rest = quotient_of(index, extent);
        offset += (index - rest * extent) * *stride++;
        index = rest;
      }
    }
    return element_address<T>(block, offset);
  }

  u32 shared_;
  const Sheet& sheet_;
  const RaggedTensor& tensor_;
  bool is_c_;
};

}  // namespace einloom::kernels
