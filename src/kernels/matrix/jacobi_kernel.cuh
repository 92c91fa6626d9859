// Singular values and right vectors, or eigenvalues and vectors, with a block for each matrix.
//
// One-sided Jacobi rotations make the columns of a square X orthogonal. They are then its left
// singular vectors, so no rotation has to be accumulated. For an SVD, X is the conjugate transpose
// of R from a QR with pivoting, on which few sweeps are needed however the values are graded. For
// eigh it is the matrix, shifted to be positive definite.
#pragma once

#include "kernels/matrix/block_matrix.cuh"

namespace einloom::kernels {

// Writes batch.v and batch.scaled_values. batch.triangle takes the columns that shared memory
// cannot.
template <class T>
class JacobiKernel {
 public:
  EINLOOM_DEVICE JacobiKernel(const MatrixArguments& arguments, i64 index)
      : batch_(arguments.batch),
        matrix_(arguments.block, index, arguments.batch.triangle, arguments.batch.triangle),
        index_(index),
        size_(static_cast<u32>(arguments.batch.a.columns)) {}

  EINLOOM_DEVICE void run() const {
    constexpr u32 kMostSweeps = 40;
    if (is_svd()) {
      triangulate();
      transpose();
    } else {
      load_shifted();
    }
    u32 sweep = 0;
    while (sweep < kMostSweeps && rotate_all_pairs(sweep)) {
      ++sweep;
    }
    if (sweep == kMostSweeps) {
      fail();
    }
    store();
  }

 private:
  using Real = RealOf<T>;
  using Limits = numbers::Limits<Real>;

  EINLOOM_DEVICE bool is_svd() const { return batch_.method == MatrixMethod::Svd; }

  // These two alternate, as a step reads all of one while it writes the other.
  EINLOOM_DEVICE Real* squares(u32 step) const { return matrix_.template notes<Real>(step % 2); }
  EINLOOM_DEVICE T* diagonal() const { return matrix_.template notes<T>(2); }
  EINLOOM_DEVICE u32* pivot_steps() const { return matrix_.template notes<u32>(3); }
  EINLOOM_DEVICE u32* rotated(u32 sweep) const {
    return matrix_.template notes<u32>(4 + sweep % 2);
  }

  EINLOOM_DEVICE void fail() const { reinterpret_cast<int*>(batch_.failures)[index_] = 1; }

  // The first of the largest, found by each warp for itself.
  EINLOOM_DEVICE u32 largest_of(const Real* notes) const {
    u32 best = 0;
    Real most = notes[0];
    const auto offer = [&](u32 index, Real value) {
      if (value > most || (value == most && index < best)) {
        best = index;
        most = value;
      }
    };
    for (u32 index = ptx::thread_index() % kWarpSize; index < size_; index += kWarpSize) {
      offer(index, notes[index]);
    }
    for (u32 bit = 1; bit < kWarpSize; bit *= 2) {
      const u32 other = ptx::shuffle_xor(best, bit);
      offer(other, ptx::shuffle_xor(most, bit));
    }
    return best;
  }

  // The columns stay where they are, so R's are in the order of A's. Once the rest is negligible,
  // a small diagonal replaces it, which completes the basis.
  EINLOOM_DEVICE void triangulate() const {
    matrix_.load(batch_.a.column<T>(index_, 0), size_, squares(0));
    for (u32 step = 0; step < size_; ++step) {
      const u32 pivot = largest_of(squares(step));
      T on_diagonal;
      const auto by =
          matrix_.reflection_for(matrix_.column(pivot), step, squares(step)[pivot], on_diagonal);
      if (ptx::thread_index() == 0) {
        pivot_steps()[pivot] = step;
        diagonal()[step] = by.tau == 0 ? numbers::from_parts<T>(Limits::kNegligible) : on_diagonal;
      }
      matrix_.for_each(0, size_, [&](u32 index, bool is_active) {
        const bool is_open = is_active && index != pivot && squares(step)[index] >= 0;
        T* entries = matrix_.column(index);
        const Real square = matrix_.sum(matrix_.reflect(by, entries, is_open));
        matrix_.note(squares(step + 1) + index, is_open ? square : -1, is_active);
        if (is_open && by.tau == 0) {
          matrix_.for_rows(step, step + 1, [&](u32 row) { entries[row] = T{}; });
        }
      });
      ptx::sync_block();
    }
  }

  EINLOOM_DEVICE void transpose() const {
    const auto of_r = [&](u32 row, u32 column) {
      const u32 last_row = pivot_steps()[column];
      const T stored = matrix_.column(column)[row];
      return numbers::conj(row < last_row ? stored : (row == last_row ? diagonal()[row] : T{}));
    };
    matrix_.for_each(0, size_, [&](u32 index, bool is_active) {
      matrix_.for_rows(index, is_active ? size_ : 0, [&](u32 row) {
        const T below = of_r(row, index);
        matrix_.column(index)[row] = of_r(index, row);
        matrix_.column(row)[index] = below;
      });
    });
    ptx::sync_block();
  }

  EINLOOM_DEVICE T hermitian(u32 row, u32 column) const {
    const T* lower = batch_.a.column<T>(index_, 0);
    return row >= column ? lower[column * size_ + row] : numbers::conj(lower[row * size_ + column]);
  }

  // The largest sum of a column's magnitudes bounds every eigenvalue.
  EINLOOM_DEVICE void load_shifted() const {
    matrix_.for_each(0, size_, [&](u32 index, bool is_active) {
      Real total = 0;
      matrix_.for_rows(0, is_active ? size_ : 0, [&](u32 row) {
        const T value = hermitian(row, index);
        matrix_.column(index)[row] = value;
        total += sqrt(numbers::add_square(value, 0));
      });
      matrix_.note(squares(0) + index, matrix_.sum(total), is_active);
    });
    ptx::sync_block();
    const Real shift = squares(0)[largest_of(squares(0))] + Real{0.25};
    matrix_.for_each(0, size_, [&](u32 index, bool is_active) {
      matrix_.for_rows(index, is_active ? index + 1 : 0, [&](u32 row) {
        T& entry = matrix_.column(index)[row];
        entry = numbers::from_parts<T>(numbers::real(entry) + shift);
      });
    });
    ptx::sync_block();
  }

  // False if the columns were orthogonal enough already.
  EINLOOM_DEVICE bool rotate(T* first, T* second, bool is_active) const {
    T x[kRowsPerLane];
    T y[kRowsPerLane];
    Real xx = 0;
    Real yy = 0;
    T xy{};
    const u32 end = is_active ? size_ : 0;
    EINLOOM_UNROLL
    for (u32 i = 0; i < kRowsPerLane; ++i) {
      const u32 row = matrix_.lane() + i * matrix_.lanes();
      x[i] = row < end ? first[row] : T{};
      y[i] = row < end ? second[row] : T{};
      xx = numbers::add_square(x[i], xx);
      yy = numbers::add_square(y[i], yy);
      xy = numbers::multiply_add(numbers::conj(x[i]), y[i], xy);
    }
    xx = matrix_.sum(xx);
    yy = matrix_.sum(yy);
    // FP32 needs them relative to the longer column for their squares to stay in range.
    const Real longer = xx > yy ? xx : yy;
    const Real unit = Limits::kIsDouble ? 1 : 1 / (longer + Limits::kLeastNormal * 4);
    xy = numbers::scaled(matrix_.sum(xy), unit);
    const Real excess = numbers::add_square(numbers::scaled(xy, 1 / Limits::kEpsilon), 0);
    const Real allowed = (xx * unit) * (yy * unit);
    if (!(excess > allowed)) {
      return false;
    }
    const Real half_gap = (yy - xx) * unit / 2;
    const Real per_radius = numbers::inverse_root(numbers::add_square(xy, half_gap * half_gap));
    const Real cosine_squared = fma(fabs(half_gap) / 2, per_radius, Real{0.5});
    const Real per_cosine = numbers::inverse_root(cosine_squared);
    const T sine = numbers::scaled(xy, (half_gap < 0 ? -per_radius : per_radius) / 2 * per_cosine);
    const T back = numbers::scaled(numbers::conj(sine), -1);
    // The cosine less 1. Most angles are small, and a cosine that rounds to 1 would lengthen the
    // columns with each of them.
    const Real square = numbers::add_square(sine, 0);
    const Real shrink =
        square < (Limits::kIsDouble ? 0x1p-14F : 0x1p-7F)
            ? -square * fma(square, fma(square, Real{0.0625}, Real{0.125}), Real{0.5})
            : fma(cosine_squared, per_cosine, Real{-1});
    EINLOOM_UNROLL
    for (u32 i = 0; i < kRowsPerLane; ++i) {
      if (const u32 row = matrix_.lane() + i * matrix_.lanes(); row < end) {
        first[row] =
            numbers::plus(x[i], numbers::multiply_add(y[i], back, numbers::scaled(x[i], shrink)));
        second[row] =
            numbers::plus(y[i], numbers::multiply_add(x[i], sine, numbers::scaled(y[i], shrink)));
      }
    }
    // What lies within the rounding of the dot product itself need not be checked again.
    return excess > 16 * allowed;
  }

  // A round-robin tournament. False if no rotation mattered.
  EINLOOM_DEVICE bool rotate_all_pairs(u32 sweep) const {
    const u32 rounds = (size_ - 1) | 1;
    if (ptx::thread_index() == 0) {
      *rotated(sweep) = 0;
    }
    bool has_rotated = false;
    for (u32 round = 0; round < rounds; ++round) {
      matrix_.for_each(0, rounds / 2 + 1, [&](u32 pair, bool is_active) {
        const u32 first = round + pair - (round + pair >= rounds ? rounds : 0);
        const u32 second = pair == 0 ? rounds : round - pair + (round < pair ? rounds : 0);
        const bool exists = second < size_;
        has_rotated |=
            rotate(matrix_.column(first), matrix_.column(exists ? second : 0), is_active && exists);
      });
      ptx::sync_block();
    }
    if (has_rotated) {
      *rotated(sweep) = 1;
    }
    ptx::sync_block();
    return *rotated(sweep) != 0;
  }

  // By descending norm. An eigenvalue is a Rayleigh quotient, which is free of the shift's error.
  EINLOOM_DEVICE void store() const {
    matrix_.for_each(0, size_, [&](u32 index, bool is_active) {
      const T* entries = matrix_.column(index);
      Real square = 0;
      matrix_.for_rows(0, size_,
                       [&](u32 row) { square = numbers::add_square(entries[row], square); });
      matrix_.note(squares(0) + index, matrix_.sum(square), is_active);
    });
    ptx::sync_block();
    matrix_.for_each(0, size_, [&](u32 index, bool is_active) {
      const T* entries = matrix_.column(index);
      const Real square = squares(0)[index];
      u32 earlier = 0;
      T quotient{};
      matrix_.for_rows(0, size_, [&](u32 other) {
        earlier += squares(0)[other] > square || (squares(0)[other] == square && other < index);
        T product{};
        for (u32 column = 0; !is_svd() && column < size_; ++column) {
          product = numbers::multiply_add(hermitian(other, column), entries[column], product);
        }
        quotient = numbers::multiply_add(numbers::conj(entries[other]), product, quotient);
      });
      const u32 position = matrix_.sum(earlier);
      const Real norm = sqrt(square);
      const Real eigenvalue = matrix_.sum(numbers::real(quotient)) / square;
      const Real singular_value = norm > 2 * Limits::kNegligible ? norm : 0;
      matrix_.note(batch_.scaled_values.column<Real>(index_, 0) + position,
                   is_svd() ? singular_value : eigenvalue, is_active);
      // The test for orthogonality may have underflowed.
      if (!(norm > Limits::kNegligible / 2048)) {
        fail();
      }
      T* vector = batch_.v.column<T>(index_, position);
      matrix_.for_rows(0, is_active ? size_ : 0,
                       [&](u32 row) { vector[row] = numbers::scaled(entries[row], 1 / norm); });
    });
  }

  const MatrixBatch& batch_;
  BlockMatrix<T> matrix_;
  i64 index_;
  u32 size_;
};

}  // namespace einloom::kernels
