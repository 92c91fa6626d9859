// One matrix, held by one block. A group of lanes within a warp works on each column, and a lane
// always has the same rows, so only the block's barriers order accesses.
#pragma once

#include "kernels/matrix/layout.hpp"
#include "kernels/matrix/matrix_numbers.cuh"
#include "kernels/ptx/ptx.cuh"

#ifdef __CUDACC_RTC__
#include "kernels/ptx/shuffle.cuh"
#endif

namespace einloom::kernels {

template <class T>
class BlockMatrix {
 public:
  using Real = RealOf<T>;
  using Limits = numbers::Limits<Real>;

  // I - tau v v^H, where v is zero above `row`, `head` there, and `below` after it.
  struct Reflection {
    const T* below;
    u32 row;
    T head;
    Real tau;
  };

  // Columns that shared memory has no room for lie in `first`, and from its end on in `rest`.
  EINLOOM_DEVICE BlockMatrix(const BlockMatrixLayout& layout, i64 matrix, const MatrixArray& first,
                             const MatrixArray& rest)
      : layout_(layout),
        first_(first.column<T>(matrix, 0)),
        rest_(rest.column<T>(matrix, 0)),
        first_columns_(static_cast<u32>(first.columns)),
        rows_(static_cast<u32>(rest.rows)),
        lane_(ptx::thread_index() % layout.lanes),
        group_(ptx::thread_index() / layout.lanes),
        groups_(ptx::thread_count() / layout.lanes) {}

  EINLOOM_DEVICE u32 lane() const { return lane_; }
  EINLOOM_DEVICE u32 lanes() const { return layout_.lanes; }

  EINLOOM_DEVICE T* column(u32 index) const {
    if (index < layout_.shared_columns) {
      return shared(index * layout_.shared_pitch);
    }
    return (index < first_columns_ ? first_ : rest_) + u64{index} * rows_;
  }

  // One of kNotesPerColumn arrays, with a Note for each column.
  template <class Note>
  EINLOOM_DEVICE Note* notes(u32 which) const {
    return reinterpret_cast<Note*>(
        shared(layout_.shared_columns * layout_.shared_pitch + which * layout_.noted_columns));
  }

  // Calls work(index, is_active). Whole warps call it, so that they can shuffle.
  template <class Work>
  EINLOOM_DEVICE void for_each(u32 begin, u32 end, Work work) const {
    const u32 within_warp = group_ & (kWarpSize / lanes() - 1);
    for (u32 index = begin + group_; index - within_warp < end; index += groups_) {
      work(index < end ? index : begin, index < end);
    }
  }

  template <class Visit>
  EINLOOM_DEVICE void for_rows(u32 begin, u32 end, Visit visit) const {
    EINLOOM_UNROLL_SOME
    for (u32 row = first_row_from(begin); row < end; row += lanes()) {
      visit(row);
    }
  }

  // Over a group, with the same bits in each lane.
  template <class Number>
  EINLOOM_DEVICE Number sum(Number value) const {
    if constexpr (kIsComplex<Number>) {
      return {sum(value.re), sum(value.im)};
    } else {
      EINLOOM_UNROLL
      for (u32 bit = 1; bit < kWarpSize; bit *= 2) {
        if (bit < lanes()) {
          value += ptx::shuffle_xor(value, bit);
        }
      }
      return value;
    }
  }

  // Copies columns in, and notes their sums of squares.
  EINLOOM_DEVICE void load(const T* source, u32 columns, Real* squares) const {
    for_each(0, columns, [&](u32 index, bool is_active) {
      T* target = column(index);
      Real square = 0;
      for_rows(0, is_active ? rows_ : 0, [&](u32 row) {
        const T value = source[u64{index} * rows_ + row];
        target[row] = value;
        square = numbers::add_square(value, square);
      });
      note(squares + index, sum(square), is_active);
    });
    ptx::sync_block();
  }

  template <class Note>
  EINLOOM_DEVICE void note(Note* target, Note value, bool is_active) const {
    if (is_active && lane_ == 0) {
      *target = value;
    }
  }

  // Takes the column from `row` on, whose sum of squares is given, to `diagonal` and zeros. One
  // that is negligible counts as zero.
  EINLOOM_DEVICE Reflection reflection_for(const T* entries, u32 row, Real square,
                                           T& diagonal) const {
    if (square < Limits::kNegligible * Limits::kNegligible) {
      diagonal = T{};
      return {entries, row, T{}, 0};
    }
    const T top = entries[row];
    const Real norm = sqrt(square);
    T direction = numbers::from_parts<T>(numbers::real(top) < 0 ? -1 : 1);
    Real size = fabs(numbers::real(top));
    if constexpr (kIsComplex<T>) {
      if (const Real top_square = numbers::add_square(top, 0); top_square > Limits::kLeastNormal) {
        size = sqrt(top_square);
        direction = numbers::scaled(top, 1 / size);
      }
    }
    diagonal = numbers::scaled(direction, -norm);
    return {entries, row, numbers::scaled(direction, size + norm), 1 / (norm * (norm + size))};
  }

  // Returns this lane's share of the sum of squares below the reflection's row.
  EINLOOM_DEVICE Real reflect(const Reflection& by, T* entries, bool is_active) const {
    const u32 first = first_row_from(by.row);
    const u32 end = is_active ? rows_ : 0;
    const u32 past_registers = by.row + kRowsPerLane * lanes();
    T vector[kRowsPerLane];
    T held[kRowsPerLane];
    T dot{};
    EINLOOM_UNROLL
    for (u32 i = 0; i < kRowsPerLane; ++i) {
      const u32 row = first + i * lanes();
      vector[i] = row < end ? (i == 0 && row == by.row ? by.head : by.below[row]) : T{};
      held[i] = row < end ? entries[row] : T{};
      dot = numbers::multiply_add(numbers::conj(vector[i]), held[i], dot);
    }
    for_rows(past_registers, end, [&](u32 row) {
      dot = numbers::multiply_add(numbers::conj(by.below[row]), entries[row], dot);
    });
    const T factor = numbers::scaled(sum(dot), -by.tau);
    Real square = 0;
    EINLOOM_UNROLL
    for (u32 i = 0; i < kRowsPerLane; ++i) {
      const u32 row = first + i * lanes();
      const T value = numbers::multiply_add(vector[i], factor, held[i]);
      if (row < end) {
        entries[row] = value;
      }
      square = i == 0 && row == by.row ? square : numbers::add_square(value, square);
    }
    for_rows(past_registers, end, [&](u32 row) {
      entries[row] = numbers::multiply_add(by.below[row], factor, entries[row]);
      square = numbers::add_square(entries[row], square);
    });
    return square;
  }

 private:
  EINLOOM_DEVICE static T* shared(u32 offset) {
    return reinterpret_cast<T*>(ptx::shared_memory()) + offset;
  }

  EINLOOM_DEVICE u32 first_row_from(u32 row) const { return row + ((lane_ - row) & (lanes() - 1)); }

  const BlockMatrixLayout& layout_;
  T* first_;
  T* rest_;
  u32 first_columns_;
  u32 rows_;
  u32 lane_;
  u32 group_;
  u32 groups_;
};

}  // namespace einloom::kernels
