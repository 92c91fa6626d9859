// What comes before and after every solver: checks, scaling, order, signs and phases. The CPU back
// end runs this code too, so the two cannot differ in their conventions.
//
// A Team works on one column. It has index(), size(), sync(), and maximum() and sum() of doubles.
#pragma once

#include "kernels/matrix/layout.hpp"
#include "kernels/matrix/matrix_numbers.cuh"

namespace einloom::kernels {

template <class T, class Team>
class ColumnWork {
 public:
  EINLOOM_DEVICE ColumnWork(const MatrixBatch& batch, i64 matrix, i64 column, Team team)
      : batch_(batch), matrix_(matrix), column_(column), team_(team) {}

  EINLOOM_DEVICE void run(ColumnPass pass, double typical_size = 1) const {
    if (pass == ColumnPass::Measure) {
      measure();
    } else if (pass == ColumnPass::Scale) {
      scale();
    } else if (pass == ColumnPass::Disturb) {
      disturb(static_cast<Real>(typical_size));
    } else if (batch_.rank() == 0) {
      T* vector = own(batch_.u);
      for_rows(column_ < batch_.u.columns ? batch_.u.rows : 0,
               [&](i64 row) { vector[row] = numbers::from_parts<T>(row == column_ ? 1 : 0); });
    } else if (batch_.method == MatrixMethod::Qr) {
      finish_qr();
    } else if (batch_.method == MatrixMethod::Svd) {
      finish_svd();
    } else {
      finish_eigh();
    }
  }

 private:
  using Real = RealOf<T>;
  static constexpr Real kLargest = numbers::Limits<Real>::kLargest;
  static constexpr Real kEpsilon = numbers::Limits<Real>::kEpsilon;

  // In two factors, as 2 to the power of an extreme exponent is out of range itself.
  struct PowerOfTwo {
    Real first;
    Real second;

    EINLOOM_DEVICE explicit PowerOfTwo(int exponent)
        : first(scalbn(Real{1}, exponent / 2)), second(scalbn(Real{1}, exponent - exponent / 2)) {}

    template <class Number>
    EINLOOM_DEVICE Number times(Number x) const {
      return numbers::scaled(numbers::scaled(x, first), second);
    }
  };

  template <class Visit>
  EINLOOM_DEVICE void for_rows(i64 count, Visit visit) const {
    for (i64 row = team_.index(); row < count; row += team_.size()) {
      visit(row);
    }
  }

  template <class Measure>
  EINLOOM_DEVICE double maximum_over(i64 count, Measure measure) const {
    double most = 0;
    for_rows(count, [&](i64 row) {
      const double value = measure(row);
      most = value > most ? value : most;
    });
    return team_.maximum(most);
  }

  EINLOOM_DEVICE T* own(const MatrixArray& array) const {
    return array.column<T>(matrix_, column_);
  }
  EINLOOM_DEVICE Real* list(const MatrixArray& array) const {
    return array.column<Real>(matrix_, 0);
  }

  EINLOOM_DEVICE void report(MatrixFault fault) const {
    if (team_.index() == 0) {
      reinterpret_cast<MatrixFault*>(batch_.faults)[matrix_] = fault;
    }
  }

  EINLOOM_DEVICE void measure() const {
    T* entries = own(batch_.a);
    const bool is_hermitian = batch_.method == MatrixMethod::Eigh;
    const double most = maximum_over(batch_.a.rows, [&](i64 row) {
      if (is_hermitian && row <= column_) {
        entries[row] = numbers::from_parts<T>(row == column_ ? numbers::real(entries[row]) : 0);
      }
      return numbers::larger_part(entries[row]);
    });
    if (team_.index() == 0) {
      list(batch_.largest)[column_] = static_cast<Real>(most);
    }
    if (column_ == 0 && team_.index() == 0) {
      report(MatrixFault::None);
      reinterpret_cast<int*>(batch_.failures)[matrix_] = 0;
    }
  }

  // A QR scales each column for itself, and so keeps small ones accurate.
  EINLOOM_DEVICE double largest() const {
    const Real* by_column = list(batch_.largest);
    return batch_.method == MatrixMethod::Qr
               ? by_column[column_]
               : maximum_over(batch_.a.columns, [&](i64 column) { return by_column[column]; });
  }

  EINLOOM_DEVICE static int exponent_of(double largest) {
    return largest > 0 && largest <= kLargest ? ilogb(largest) : 0;
  }

  // No solver ever sees a number that is not finite, or one whose square overflows.
  EINLOOM_DEVICE void scale() const {
    const double most = largest();
    const PowerOfTwo factor(-exponent_of(most));
    T* entries = own(batch_.a);
    for_rows(batch_.a.rows,
             [&](i64 row) { entries[row] = most <= kLargest ? factor.times(entries[row]) : T{}; });
    if (most > kLargest) {
      report(MatrixFault::NotFinite);
    }
  }

  // Adds noise of the size of a rounding, which depends on the position alone. With equal entries,
  // each reflection leaves only the rounding errors of the last, until they underflow.
  EINLOOM_DEVICE void disturb(Real typical_size) const {
    T* entries = own(batch_.a);
    for_rows(batch_.a.rows, [&](i64 row) {
      u64 bits = static_cast<u64>(column_ * batch_.a.rows + row + 1) * 0x9E3779B97F4A7C15;
      bits = (bits ^ bits >> 31) * 0xD6E8FEB86659FD93;
      const Real noise = (static_cast<Real>(bits >> 48) / 0x4000 - 2) * kEpsilon;
      const Real size = numbers::larger_part(entries[row]) + typical_size / 0x100000;
      entries[row] = numbers::plus(entries[row], numbers::from_parts<T>(noise * size));
    });
  }

  // Stores entry(row) in each row. If one is not finite, the matrix has a fault.
  template <class Number, class Entry>
  EINLOOM_DEVICE void store(Number* target, i64 count, Entry entry) const {
    const double most = maximum_over(count, [&](i64 row) {
      const Number value = entry(row);
      target[row] = value;
      return numbers::larger_part(value);
    });
    if (most > kLargest) {
      report(MatrixFault::Overflow);
    }
  }

  EINLOOM_DEVICE void store_value(i64 position) const {
    const Real value =
        PowerOfTwo(exponent_of(largest())).times(list(batch_.scaled_values)[column_]);
    store(list(batch_.values) + position, 1, [&](i64 /*row*/) { return value; });
  }

  EINLOOM_DEVICE T phase_of_diagonal(i64 index) const {
    return index < batch_.rank() && index < batch_.triangle.columns
               ? numbers::phase(batch_.triangle.column<T>(matrix_, index)[index])
               : numbers::from_parts<T>(1);
  }

  // Multiplies the vector by `factor`. The entry at `real_row` is real then, up to a rounding. A
  // reflection that has gone wrong shows in the lengths of the vectors.
  EINLOOM_DEVICE void turn(const T* vector, T* target, i64 rows, T factor, i64 real_row) const {
    double square = 0;
    for_rows(rows, [&](i64 row) {
      const T value = numbers::times(vector[row], factor);
      target[row] = row == real_row ? numbers::from_parts<T>(numbers::real(value)) : value;
      square += numbers::real(numbers::times(value, numbers::conj(value)));
    });
    if (!(fabs(team_.sum(square) - 1) <= static_cast<double>(64 + rows) * kEpsilon)) {
      report(MatrixFault::NotOrthonormal);
    }
  }

  struct Lead {
    i64 row;
    T undo;  // makes that entry positive
  };

  // The first entry within 1% of the largest. Entries of equal magnitude are common, and rounding
  // would decide among them.
  EINLOOM_DEVICE Lead lead_of(const T* vector, i64 rows) const {
    const auto square = [&](i64 row) {
      const T entry = vector[row];
      return numbers::real(numbers::times(entry, numbers::conj(entry)));
    };
    const double least = 0.99 * 0.99 * maximum_over(rows, square);
    const double before_end = maximum_over(rows, [&](i64 row) {
      return square(row) >= least ? static_cast<double>(rows - 1 - row) : 0;
    });
    const i64 row = rows - 1 - static_cast<i64>(before_end);
    const T undo = numbers::conj(numbers::phase(vector[row]));
    team_.sync();
    return {row, undo};
  }

  EINLOOM_DEVICE void finish_qr() const {
    if (column_ < batch_.u.columns) {
      turn(own(batch_.u), own(batch_.u), batch_.u.rows, phase_of_diagonal(column_), -1);
    }
    if (column_ < batch_.a.columns) {
      const PowerOfTwo factor(exponent_of(largest()));
      const T* raw = own(batch_.triangle);
      store(own(batch_.v), batch_.v.rows, [&](i64 row) {
        if (row > column_) {
          return T{};
        }
        const T value = numbers::times(raw[row], numbers::conj(phase_of_diagonal(row)));
        return factor.times(row == column_ ? numbers::from_parts<T>(numbers::real(value)) : value);
      });
    }
  }

  EINLOOM_DEVICE void finish_svd() const {
    const bool is_paired = column_ < batch_.a.columns;
    if (is_paired) {
      store_value(column_);
    }
    if (column_ >= batch_.u.columns) {
      return;
    }
    T* left = own(batch_.u);
    T* right = own(batch_.v);
    const T to_left = phase_of_diagonal(column_);
    if (is_paired && batch_.is_transposed) {
      const Lead lead = lead_of(right, batch_.v.rows);
      turn(right, right, batch_.v.rows, lead.undo, lead.row);
      turn(left, left, batch_.u.rows, numbers::times(to_left, lead.undo), -1);
      return;
    }
    const Lead lead = lead_of(left, batch_.u.rows);
    turn(left, left, batch_.u.rows, lead.undo, lead.row);
    if (is_paired) {
      turn(right, right, batch_.v.rows, numbers::times(numbers::conj(to_left), lead.undo), -1);
    }
  }

  EINLOOM_DEVICE void finish_eigh() const {
    const Real* found = list(batch_.scaled_values);
    const auto key = [&](i64 index) {
      return batch_.by_magnitude ? -fabs(found[index]) : found[index];
    };
    double earlier = 0;
    for_rows(batch_.a.columns, [&](i64 other) {
      earlier += key(other) < key(column_) || (key(other) == key(column_) && other < column_);
    });
    const auto position = static_cast<i64>(team_.sum(earlier));
    store_value(position);
    if (batch_.u.columns != 0) {
      const Lead lead = lead_of(own(batch_.v), batch_.v.rows);
      turn(own(batch_.v), batch_.u.column<T>(matrix_, position), batch_.u.rows, lead.undo,
           lead.row);
    }
  }

  const MatrixBatch& batch_;
  i64 matrix_;
  i64 column_;
  Team team_;
};

}  // namespace einloom::kernels
