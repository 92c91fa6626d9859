// Takes a finished tile from the math warps' registers to D, or to the workspace when K is split.
#pragma once

#include "arithmetic.cuh"
#include "fragments.cuh"
#include "output_walk.cuh"
#include "pipeline.cuh"

namespace einloom::kernels {

template <Variant V>
class TileWriter {
 public:
  EINLOOM_DEVICE TileWriter(const TileLayout& layout, const Arguments& arguments,
                            MathThread<V.shape> thread)
      : layout_(layout), output_(layout.output), arguments_(arguments), thread_(thread) {}

  EINLOOM_DEVICE void write(u64 index, Sums<V>& sums) const {
    // The last tile's stores have read their tables, and this tile's products their stages.
    sync();
    with_work_item(layout_, index,
                   [&](const auto& item) { fill_tables(item, index == ptx::block_index()); });
    with_flag(EINLOOM_LAYOUT_FIELD(layout_, schedule.is_split), [&](auto split) {
      if constexpr (decltype(split)::kValue != 0) {
        sync();
        write_partial_sums(sums);
      } else {
        write_results(sums);
      }
    });
  }

 private:
  using Sum = SumOf<V>;
  using D = Element<V.d>;
  static constexpr u32 kThreads = V.shape.math_threads();

  EINLOOM_DEVICE void write_results(Sums<V>& sums) const {
    const Scaling<Sum> scaling(arguments_.scalars);
    for_each_sum<V>(sums, [&](Sum& sum) { sum = scaling.scale(sum); });
    if (scaling.reads_c()) {
      add_c(scaling, sums);
    }
    stage(sums);
    sync();
    with_width<sizeof(D)>(
        EINLOOM_LAYOUT_FIELD(layout_, output.store_d.vector_bytes), [&](auto width) {
          store_output_tile<decltype(width)::kValue, sizeof(D)>(output_.store_d, tables(kD),
                                                                output_.twist != Twist::None,
                                                                staging(), thread_.index());
        });
  }

  static EINLOOM_DEVICE void sync() { ptx::sync_threads(kMathWarps, kThreads); }

  EINLOOM_DEVICE char* staging() const { return shared_at<char>(layout_.shared.staging); }

  EINLOOM_DEVICE OutputTables tables(u32 tensor) const {
    const u32 size = layout_.rows.positions + layout_.columns.positions;
    i64* rows = shared_at<i64>(layout_.shared.output_table) + (tensor == kC ? size : 0);
    return {rows, rows + layout_.rows.positions};
  }

  template <class Index>
  EINLOOM_DEVICE void fill_tables(const WorkItem<Index>& item, bool first_item) const {
    const OffsetPair batch = axis_offsets(layout_, layout_.batch, item.batch, kC, kD);
    const i64 base_c = arguments_.address[kC] + batch.first;
    const i64 base_d = arguments_.address[kD] + batch.second +
                       static_cast<i64>(item.split) * layout_.schedule.split_bytes;
    if (first_item || layout_.rows.stays == 0) {
      share_out<kThreads>(thread_.index(), layout_.rows.positions, [&](u32 row) {
        const OffsetPair offsets = side_offsets(layout_, layout_.rows, item.row_tile, row, kC, kD);
        tables(kC).rows[row] = base_c + offsets.first;
        tables(kD).rows[row] = base_d + offsets.second;
      });
    }
    if (!first_item && layout_.columns.stays != 0) {
      return;
    }
    // From the far end, so that other warps take the columns than took the rows.
    share_out<kThreads>(kThreads - 1 - thread_.index(), layout_.columns.positions, [&](u32 column) {
      const OffsetPair offsets =
          side_offsets(layout_, layout_.columns, item.column_tile, column, kC, kD);
      tables(kC).columns[column] = offsets.first;
      tables(kD).columns[column] = offsets.second;
    });
  }

  static EINLOOM_DEVICE bool holds(const Side& side, u32 capacity, u32 position) {
    return (kSpecialized && side.positions == capacity) || position < side.positions;
  }

  // Calls function(pair, row, columns, left, right) for each pair of neighbouring sums; the flags
  // say which of the two lie in the tile. `row` and `columns` are what row_of and column_of make of
  // a position given as (a multiple of 8, the thread's offset from it).
  template <class RowOf, class ColumnOf, class Function>
  EINLOOM_DEVICE void for_each_pair(Sums<V>& sums, RowOf row_of, ColumnOf column_of,
                                    Function function) const {
    constexpr u32 kRows = 2 * V.shape.fragments_m;
    const auto first_row = [&](u32 m) { return thread_.first_row(m / 2) + m % 2 * 8; };
    decltype(row_of(0, 0)) rows[kRows];
    repeat<kRows>([&](u32 m) { rows[m] = row_of(first_row(m), thread_.group()); });
    repeat<V.shape.fragments_n>([&](u32 j) {
      const u32 first = thread_.first_column(j);
      const u32 offset = 2 * thread_.member();
      const decltype(column_of(0, 0)) columns[2] = {column_of(first, offset),
                                                    column_of(first, offset + 1)};
      const bool left = holds(layout_.columns, V.shape.columns(), first + offset);
      const bool right = holds(layout_.columns, V.shape.columns(), first + offset + 1);
      repeat<kRows>([&](u32 m) {
        const bool row = holds(layout_.rows, V.shape.rows(), first_row(m) + thread_.group());
        function(&sums[m / 2][j][m % 2 * 2], rows[m], columns, row && left, row && right);
      });
    });
  }

  static EINLOOM_DEVICE u32 staging_offset(const Side& side, const StagingSide& steps,
                                           u32 position) {
    if (kSpecialized && side.outer.mode_count == 0) {
      return position * steps.step;
    }
    return position * steps.step + divide(position, side.inner_box).quotient * steps.carry;
  }

  // An inner box divides 8 or is a multiple of it, so the two parts of a position add up here too.
  template <class Function>
  EINLOOM_DEVICE void for_each_staged_pair(Sums<V>& sums, Twist twist, Function function) const {
    const auto offsets_of = [&](const Side& side, const StagingSide& steps, Twist name) {
      const int key =
          sizeof(D) <= 4 && twist == name ? static_cast<int>(twist_of(2 * thread_.member())) : 0;
      return [=, &side, &steps](u32 first, u32 offset) {
        // Signed, so that the compiler may fold constant parts into the instructions.
        if constexpr (!kSpecialized) {
          return static_cast<int>(staging_offset(side, steps, first + offset)) ^ key;
        }
        return (static_cast<int>(staging_offset(side, steps, first)) +
                static_cast<int>(staging_offset(side, steps, offset))) ^
               key;
      };
    };
    for_each_pair(sums, offsets_of(layout_.rows, output_.rows, Twist::Rows),
                  offsets_of(layout_.columns, output_.columns, Twist::Columns),
                  [&](Sum* pair, int row, const int(&columns)[2], bool left, bool right) {
                    function(pair, reinterpret_cast<D*>(staging() + row + columns[0]),
                             reinterpret_cast<D*>(staging() + row + columns[1]), left, right);
                  });
  }

  // C passes through the staging buffer: its loads coalesce, and the result is rounded once.
  EINLOOM_DEVICE void add_c(const Scaling<Sum>& scaling, Sums<V>& sums) const {
    sync();
    with_width<sizeof(D)>(EINLOOM_LAYOUT_FIELD(layout_, output.load_c.vector_bytes),
                          [&](auto width) {
                            load_output_tile<decltype(width)::kValue>(output_.load_c, tables(kC),
                                                                      staging(), thread_.index());
                          });
    sync();
    const auto add = [&](Sum& sum, D c) {
      sum = scaling.add_c(convert<Sum>(conjugate_if(output_.conjugate_c != 0, c)), sum);
    };
    for_each_staged_pair(sums, Twist::None, [&](Sum* pair, D* at, D* next, bool left, bool right) {
      add(pair[0], left ? *at : D{});
      add(pair[1], right ? *next : D{});
    });
    if (output_.twist != Twist::None) {
      sync();
    }
  }

  EINLOOM_DEVICE void stage(Sums<V>& sums) const {
    with_flag(EINLOOM_LAYOUT_FIELD(layout_, output.pairing != Pairing::None), [&](auto paired) {
      if constexpr (decltype(paired)::kValue == 0 || sizeof(D) > 8) {
        stage_singly(sums);
      } else if (sizeof(D) > 2 || output_.pairing == Pairing::Columns) {
        stage_column_pairs(sums);
      } else if constexpr (sizeof(D) == 2) {
        stage_row_pairs(sums);
      }
    });
  }

  EINLOOM_DEVICE void stage_singly(Sums<V>& sums) const {
    for_each_staged_pair(sums, output_.twist, [](Sum* pair, D* at, D* next, bool left, bool right) {
      ptx::store_shared_if(left, at, convert<D>(pair[0]));
      ptx::store_shared_if(right, next, convert<D>(pair[1]));
    });
  }

  EINLOOM_DEVICE void stage_column_pairs(Sums<V>& sums) const {
    for_each_staged_pair(sums, Twist::None, [](Sum* pair, D* at, D*, bool left, bool) {
      ptx::store_shared_if(left, at, packed_pair(pair[0], pair[1]));
    });
  }

  EINLOOM_DEVICE void stage_row_pairs(Sums<V>& sums) const {
    // The calls alternate between a fragment's upper and lower half, whose sums follow the upper's.
    bool upper = false;
    for_each_staged_pair(sums, output_.twist,
                         [&](Sum* pair, D* at, D* next, bool left, bool right) {
                           upper = !upper;
                           if (upper) {
                             ptx::store_shared_if(left, at, packed_pair(pair[0], pair[2]));
                             ptx::store_shared_if(right, next, packed_pair(pair[1], pair[3]));
                           }
                         });
  }

  static EINLOOM_DEVICE auto packed_pair(Sum first, Sum second) {
    if constexpr (sizeof(D) == 2) {
      return ptx::convert_pair(first, second, D{});
    } else {
      return Vector<D, 2>{{convert<D>(first), convert<D>(second)}};
    }
  }

  // Calls function(address, sum) for the sums that lie in D.
  template <class Function>
  EINLOOM_DEVICE void for_each_address(Sums<V>& sums, Function function) const {
    const auto offsets_of = [](const Side& side, const i64* table) {
      return [&side, table](u32 first, u32 offset) {
        return first + offset < side.positions ? table[first + offset] : kOutside;
      };
    };
    for_each_pair(sums, offsets_of(layout_.rows, tables(kD).rows),
                  offsets_of(layout_.columns, tables(kD).columns),
                  [&](Sum* pair, i64 row, const i64(&columns)[2], bool, bool) {
                    repeat<2>([&](u32 i) {
                      if (row + columns[i] >= 0) {
                        function(row + columns[i], pair[i]);
                      }
                    });
                  });
  }

  // The workspace is packed with the rows fastest, so these stores fill whole sectors unstaged.
  EINLOOM_DEVICE void write_partial_sums(Sums<V>& sums) const {
    with_flag(EINLOOM_LAYOUT_FIELD(layout_, schedule.adds_atomically), [&](auto atomic) {
      if constexpr (decltype(atomic)::kValue == 0) {
        for_each_address(sums, [](i64 address, Sum sum) { ptx::store_global(address, sum); });
      } else if constexpr (sizeof(D) > 2) {
        const Scaling<Sum> scaling(arguments_.scalars);
        for_each_address(sums, [&](i64 address, Sum sum) {
          add_atomically(address, convert<D>(scaling.scale(sum)));
        });
      }
    });
  }

  const TileLayout& layout_;
  const OutputLayout& output_;
  const Arguments& arguments_;
  MathThread<V.shape> thread_;
};

}  // namespace einloom::kernels
