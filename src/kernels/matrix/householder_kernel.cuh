// QR of a batch, with a block for each matrix and one barrier for each reflection.
#pragma once

#include "kernels/matrix/block_matrix.cuh"

namespace einloom::kernels {

// Leaves R in the upper triangle of batch.triangle, and Q in batch.u.
template <class T>
class HouseholderKernel {
 public:
  EINLOOM_DEVICE HouseholderKernel(const MatrixArguments& arguments, i64 index)
      : matrix_(arguments.block, index, arguments.batch.u, arguments.batch.triangle),
        triangle_(arguments.batch.triangle.column<T>(index, 0)),
        q_(arguments.batch.u.column<T>(index, 0)),
        rows_(static_cast<u32>(arguments.batch.triangle.rows)),
        columns_(static_cast<u32>(arguments.batch.triangle.columns)),
        q_columns_(static_cast<u32>(arguments.batch.u.columns)),
        steps_(rows_ < columns_ ? rows_ : columns_) {}

  EINLOOM_DEVICE void run() const {
    matrix_.load(triangle_, columns_, squares());
    for (u32 step = 0; step < steps_; ++step) {
      eliminate(step);
    }
    matrix_.for_each(0, columns_, [&](u32 index, bool is_active) {
      const T* entries = matrix_.column(index);
      matrix_.for_rows(0, is_active ? (index < rows_ ? index + 1 : rows_) : 0, [&](u32 row) {
        triangle_[u64{index} * rows_ + row] = row == index ? diagonal()[row] : entries[row];
      });
    });
    if (q_columns_ != 0) {
      ptx::sync_block();
      form_q();
    }
  }

 private:
  using Real = RealOf<T>;
  using Reflection = typename BlockMatrix<T>::Reflection;

  EINLOOM_DEVICE Real* squares() const { return matrix_.template notes<Real>(0); }
  EINLOOM_DEVICE Real* taus() const { return matrix_.template notes<Real>(1); }
  EINLOOM_DEVICE T* heads() const { return matrix_.template notes<T>(2); }
  EINLOOM_DEVICE T* diagonal() const { return matrix_.template notes<T>(3); }

  // Every thread works out the reflection for itself, which is quicker than a second barrier.
  EINLOOM_DEVICE void eliminate(u32 step) const {
    T on_diagonal;
    const Reflection by =
        matrix_.reflection_for(matrix_.column(step), step, squares()[step], on_diagonal);
    if (ptx::thread_index() == 0) {
      taus()[step] = by.tau;
      heads()[step] = by.head;
      diagonal()[step] = on_diagonal;
    }
    bool has_next = true;
    matrix_.for_each(step + 1, columns_, [&](u32 index, bool is_active) {
      const Real square = matrix_.reflect(by, matrix_.column(index), is_active);
      if (has_next && ptx::thread_index() < kWarpSize) {
        matrix_.note(squares() + index, matrix_.sum(square), is_active);
      }
      has_next = false;
    });
    ptx::sync_block();
  }

  // Replaces a reflection's vector by what the reflection makes of that unit vector.
  EINLOOM_DEVICE void start_column(u32 index) const {
    T* entries = matrix_.column(index);
    const T head = index < steps_ ? heads()[index] : T{};
    const T factor = index < steps_ ? numbers::scaled(numbers::conj(head), -taus()[index]) : T{};
    matrix_.for_rows(0, rows_, [&](u32 row) {
      if (row == index) {
        entries[row] = numbers::multiply_add(head, factor, numbers::from_parts<T>(1));
      } else {
        entries[row] = row > index && index < steps_ ? numbers::times(entries[row], factor) : T{};
      }
    });
  }

  EINLOOM_DEVICE void form_q() const {
    for (u32 step = steps_; step-- > 0;) {
      const Reflection by = {matrix_.column(step), step, heads()[step], taus()[step]};
      matrix_.for_each(step + 1, q_columns_, [&](u32 index, bool is_active) {
        // Until the last barrier, the others were reading the column after this step's.
        if (is_active && (index == step + 1 || step + 1 == steps_)) {
          start_column(index);
        }
        matrix_.reflect(by, matrix_.column(index), is_active);
      });
      ptx::sync_block();
    }
    matrix_.for_each(0, q_columns_, [&](u32 index, bool is_active) {
      if (is_active && index == 0) {
        start_column(0);
      }
      const T* entries = matrix_.column(index);
      matrix_.for_rows(0, is_active ? rows_ : 0,
                       [&](u32 row) { q_[u64{index} * rows_ + row] = entries[row]; });
    });
  }

  BlockMatrix<T> matrix_;
  T* triangle_;
  T* q_;
  u32 rows_;
  u32 columns_;
  u32 q_columns_;
  u32 steps_;
};

}  // namespace einloom::kernels
