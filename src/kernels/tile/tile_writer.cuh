// Takes a finished tile from the math warps' registers to D, or to the workspace when K is split.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/tile/staging_ring.cuh"
#include "kernels/tile/sums.cuh"
#include "kernels/tile/tile_output.cuh"

namespace einloom::kernels {

// A built-in kernel has the code anyway, and goes by the role in its arguments.
EINLOOM_DEVICE bool is_gauged(const LayoutView& layout) {
  return !kSpecialized || layout.may_be_gauged != 0;
}

// Read once for all tiles: a load would wait for the loader's copies that are under way.
template <TileVariant V>
EINLOOM_DEVICE float alpha_of_gauge(const LayoutView& layout, const Arguments& arguments) {
  return V.a == ElementType::F16 && is_gauged(layout) ? gauged_alpha(arguments) : 0;
}

template <TileVariant V>
class TileWriter {
 public:
  EINLOOM_DEVICE TileWriter(const LayoutView& layout, const Arguments& arguments, StagingRing& ring,
                            MathThread<V.shape> thread, float alpha_of_gauge)
      : layout_(layout),
        output_(layout.output),
        arguments_(arguments),
        ring_(ring),
        thread_(thread),
        alpha_of_gauge_(alpha_of_gauge) {}

  EINLOOM_DEVICE void write(u64 index, Sums<V>& sums) const {
    if constexpr (V.shape.store_warps != 0) {
      if (reads_c(arguments_.scalars)) {
        fill_output_tables<kThreads, kC, kC>(layout_, arguments_, index, thread_.index());
      }
      ring_.fill([&] { stage_results(sums); });
    } else {
      write_without_store_warps(index, sums);
    }
  }

 private:
  using Sum = SumOf<V>;
  using D = Element<V.d>;
  using Factors = Scaling<Sum>;
  static constexpr u32 kThreads = V.shape.math_threads();

  EINLOOM_DEVICE Factors factors() const {
    if constexpr (V.a == ElementType::F16) {
      if (is_gauged(layout_)) {
        return {arguments_.scalars, alpha_of_gauge_};
      }
    }
    return Factors(arguments_.scalars);
  }

  EINLOOM_DEVICE void write_without_store_warps(u64 index, Sums<V>& sums) const {
    // The last tile's stores have read their tables, and this tile's products their stages.
    sync();
    fill_output_tables<kThreads, kC, kD>(layout_, arguments_, index, thread_.index());
    with_flag(EINLOOM_LAYOUT_FIELD(layout_, schedule.is_split), [&](auto split) {
      if constexpr (decltype(split)::kValue != 0) {
        sync();
        write_partial_sums(sums);
      } else {
        stage_results(sums);
        sync();
        store_staged_tile<sizeof(D)>(layout_, staging(), thread_.index());
      }
    });
  }

  EINLOOM_DEVICE void measure(Sums<V>& sums) const {
    // What lies beyond the tile's box is a product of whatever shared memory held.
    if (layout_.rows.positions != V.shape.rows() ||
        layout_.columns.positions != V.shape.columns()) {
      const auto nowhere = [](u32, u32) { return 0; };
      for_each_pair(sums, nowhere, nowhere,
                    [](Sum* pair, int, const int(&)[2], bool left, bool right) {
                      pair[0] = left ? pair[0] : 0;
                      pair[1] = right ? pair[1] : 0;
                    });
    }
    Meter meter;
    meter.add_all([&](auto visit) { for_each_sum<V>(sums, visit); });
    meter.report(arguments_.gauge);
  }

  EINLOOM_DEVICE void stage_results(Sums<V>& sums) const {
    const Factors scaling = factors();
    for_each_sum<V>(sums, [&](Sum& sum) { sum = scaling.scale(sum); });
    // Alpha is then 1. Measuring changes the sums, so before scaling every tile would copy them.
    if constexpr (V.d == ElementType::F16) {
      if (is_gauged(layout_) && arguments_.gauge.role == GaugeRole::Measure) [[unlikely]] {
        measure(sums);
      }
    }
    if (scaling.reads_c()) {
      add_c(scaling, sums);
    }
    stage(sums);
  }

  static EINLOOM_DEVICE void sync() { ptx::sync_threads(kMathWarps, kThreads); }

  EINLOOM_DEVICE char* staging() const { return ring_.buffer(); }

  EINLOOM_DEVICE OutputTables tables(u32 tensor) const { return output_tables(layout_, tensor); }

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
  EINLOOM_DEVICE void add_c(const Factors& scaling, Sums<V>& sums) const {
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
    if constexpr (V.engine == Engine::Wgmma && sizeof(D) == 2) {
      if (output_.pairing == Pairing::ColumnLines) {
        return stage_lines<false>(sums);
      }
      if (output_.pairing == Pairing::RowLines) {
        return stage_lines<true>(sums);
      }
    }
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

  // Two fragments at a time, whose 32 lines are named by one lane each.
  template <bool AlongRows>
  EINLOOM_DEVICE void stage_lines(Sums<V>& sums) const {
    // Lanes write over the elements of C that others have read.
    ptx::sync_warp();
    const u32 lane = thread_.lane;
    const u32 lane_row = lane / 8 % 2 * 8 + (AlongRows ? 0 : lane % 8);
    const u32 lane_column = lane / 16 * 8 + (AlongRows ? lane % 8 : 0);
    repeat<V.shape.fragments_m>([&](u32 i) {
      const u32 row = thread_.first_row(i) + lane_row;
      char* row_start =
          staging() + static_cast<int>(staging_offset(layout_.rows, output_.rows, row));
      repeat<V.shape.fragments_n / 2>([&](u32 pair) {
        const u32 column = thread_.first_column(2 * pair) + lane_column;
        char* line =
            row_start + static_cast<int>(staging_offset(layout_.columns, output_.columns, column));
        const bool inside = holds(layout_.rows, V.shape.rows(), row) &&
                            holds(layout_.columns, V.shape.columns(), column);
        u32 words[4];
        repeat<4>([&](u32 matrix) {
          const Sum* held = &sums[i][2 * pair + matrix / 2][matrix % 2 * 2];
          words[matrix] = packed_pair(held[0], held[1]);
        });
        ptx::store_matrices<AlongRows>(inside ? line : shared_at<char>(layout_.shared.scrap),
                                       words);
      });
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
        const Factors scaling = factors();
        for_each_address(sums, [&](i64 address, Sum sum) {
          add_atomically(address, convert<D>(scaling.scale(sum)));
        });
      }
    });
  }

  const LayoutView& layout_;
  const OutputLayout& output_;
  const Arguments& arguments_;
  StagingRing& ring_;
  MathThread<V.shape> thread_;
  float alpha_of_gauge_;
};

}  // namespace einloom::kernels
