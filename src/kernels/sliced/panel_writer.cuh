// Takes sums of sliced products to D: undoes the rows' and columns' scales, and applies alpha and
// C. The rows are in D's order, so a fragment fills whole sectors without a staging buffer.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/common/fragments.cuh"
#include "kernels/common/indexing.cuh"
#include "kernels/sliced/guard.cuh"

namespace einloom::kernels {

template <SlicedVariant V>
class PanelWriter {
 public:
  using Real = Element<V.real>;

  EINLOOM_DEVICE PanelWriter(const ProductLayout& layout, const Arguments& arguments, char* tables)
      : layout_(layout), arguments_(arguments), tables_(tables) {}

  template <u32 Threads>
  EINLOOM_DEVICE void fill_tables(const WorkItem<u32>& item, int level, u32 thread) const {
    OffsetPair base = axis_offsets(layout_, layout_.batch, item.batch, kC, kD);
    base.first += arguments_.address[kC];
    base.second += arguments_.address[kD] + item.split * layout_.schedule.split_bytes;
    const u32 columns = V.shape.columns() / (has_twins() ? 2 : 1);
    EINLOOM_NO_UNROLL
    for (u32 entry = thread; entry < kRows + columns; entry += Threads) {
      const bool is_row = entry < kRows;
      const PanelSide& side = layout_.sides[is_row ? kA : kB];
      const u32 index =
          is_row ? item.row_tile * kRows + entry : item.column_tile * columns + entry - kRows;
      OffsetPair offsets{kOutside, kOutside};
      int shift = 0;
      if (index < side.axis.extent) {
        offsets = axis_offsets(layout_, side.axis, index, kC, kD, is_row ? base : OffsetPair{});
        if constexpr (V.slicing != Slicing::Tf32) {
          const auto at = static_cast<i64>(item.batch * side.batch_logs + index);
          shift = shift_of(level, ptx::load_global<int>(arguments_.workspace + side.logs + 4 * at));
        }
      }
      offsets_of(kC)[entry] = offsets.first;
      offsets_of(kD)[entry] = offsets.second;
      shifts()[entry] = shift;
    }
  }

  // `first` counts the thread's fragments along the columns, then along the rows.
  template <class Sum, u32 Count>
  EINLOOM_DEVICE void write(MathThread<V.shape> thread, u32 first,
                            const Sum (&sums)[Count][4]) const {
    if constexpr (!makes_residues(V.slicing)) {
      if (has_twins()) {
        return write_as<Complex<Real>>(thread, first, sums);
      }
    }
    write_as<Sum>(thread, first, sums);
  }

 private:
  static constexpr u32 kRows = V.shape.rows();
  static constexpr u64 kEntries = kRows + V.shape.columns();

  EINLOOM_DEVICE bool has_twins() const {
    return !makes_residues(V.slicing) && layout_.is_complex != 0;
  }

  EINLOOM_DEVICE i64* offsets_of(u32 tensor) const {
    return reinterpret_cast<i64*>(tables_) + (tensor == kC ? kEntries : 0);
  }
  EINLOOM_DEVICE int* shifts() const { return reinterpret_cast<int*>(offsets_of(kC) + kEntries); }

  template <class T, class Sum, u32 Count>
  EINLOOM_DEVICE void write_as(MathThread<V.shape> thread, u32 first,
                               const Sum (&sums)[Count][4]) const {
    constexpr u32 kParts = kIsComplex<T> && !kIsComplex<Sum> ? 2 : 1;
    const auto for_each_element = [&](auto function) {
      repeat<4 * Count / kParts>([&](u32 element) {
        const u32 fragment = first + element * kParts / 4;
        const u32 e = element * kParts % 4;
        const u32 column =
            thread.first_column(fragment % V.shape.fragments_n) + 2 * thread.member() + e % 2;
        function(element,
                 thread.first_row(fragment / V.shape.fragments_n) + thread.group() + e / 2 * 8,
                 kRows + column / kParts, &sums[element * kParts / 4][e]);
      });
    };
    const Scaling<T> scaling(arguments_);
    T results[4 * Count / kParts];
    for_each_element([&](u32 element, u32 row, u32 column, const Sum* parts) {
      const Real scale = FloatFormat<Real>::power_of_two(-shifts()[row] - shifts()[column]);
      if constexpr (kIsComplex<Sum>) {
        results[element] = scaling.scale({parts->re * scale, parts->im * scale});
      } else if constexpr (kIsComplex<T>) {
        results[element] = scaling.scale({parts[0] * scale, parts[1] * scale});
      } else {
        results[element] = scaling.scale(parts[0] * scale);
      }
    });
    if (scaling.reads_c()) {
      for_each_element([&](u32 element, u32 row, u32 column, const Sum*) {
        const T c = ptx::load_global_or_zero<T>(offsets_of(kC)[row] + offsets_of(kC)[column]);
        results[element] =
            scaling.add_c(conjugate_if(layout_.conjugate_c != 0, c), results[element]);
      });
    }
    for_each_element([&](u32 element, u32 row, u32 column, const Sum*) {
      const i64 address = offsets_of(kD)[row] + offsets_of(kD)[column];
      ptx::store_global_if(address >= 0, address, results[element]);
    });
  }

  const ProductLayout& layout_;
  const Arguments& arguments_;
  char* tables_;
};

}  // namespace einloom::kernels
