// The factorizations' kernels.
#pragma once

#include "kernels/common/arithmetic.cuh"
#include "kernels/matrix/householder_kernel.cuh"
#include "kernels/matrix/jacobi_kernel.cuh"
#include "kernels/matrix/matrix_columns.cuh"

namespace einloom::kernels {

template <class Combine>
EINLOOM_DEVICE double across_warp(double value, Combine both) {
  for (u32 bit = 1; bit < kWarpSize; bit *= 2) {
    value = both(value, ptx::shuffle_xor(value, bit));
  }
  return value;
}

// It needs a double of shared memory for each warp.
struct BlockTeam {
  EINLOOM_DEVICE u32 index() const { return ptx::thread_index(); }
  EINLOOM_DEVICE u32 size() const { return ptx::thread_count(); }
  EINLOOM_DEVICE void sync() const { ptx::sync_block(); }

  EINLOOM_DEVICE double maximum(double value) const {
    return combine(value, [](double left, double right) { return left > right ? left : right; });
  }

  EINLOOM_DEVICE double sum(double value) const {
    return combine(value, [](double left, double right) { return left + right; });
  }

  template <class Combine>
  EINLOOM_DEVICE double combine(double value, Combine both) const {
    value = across_warp(value, both);
    if (size() == kWarpSize) {
      return value;
    }
    auto* by_warp = reinterpret_cast<double*>(ptx::shared_memory());
    if (index() % kWarpSize == 0) {
      by_warp[index() / kWarpSize] = value;
    }
    sync();
    value = by_warp[0];
    for (u32 warp = 1; warp < size() / kWarpSize; ++warp) {
      value = both(value, by_warp[warp]);
    }
    sync();
    return value;
  }
};

struct WarpTeam {
  EINLOOM_DEVICE u32 index() const { return ptx::thread_index() % kWarpSize; }
  EINLOOM_DEVICE u32 size() const { return kWarpSize; }
  EINLOOM_DEVICE void sync() const { ptx::sync_warp(); }

  EINLOOM_DEVICE double maximum(double value) const {
    return across_warp(value,
                       [](double left, double right) { return left > right ? left : right; });
  }

  EINLOOM_DEVICE double sum(double value) const {
    return across_warp(value, [](double left, double right) { return left + right; });
  }
};

// All steps of one factorization, by one block.
template <class T>
class WholeMatrixKernel {
 public:
  EINLOOM_DEVICE explicit WholeMatrixKernel(const MatrixArguments& arguments)
      : arguments_(arguments), batch_(arguments.batch) {}

  EINLOOM_DEVICE void run() const {
    run_pass(ColumnPass::Measure);
    run_pass(ColumnPass::Scale);
    if (batch_.method != MatrixMethod::Qr) {
      JacobiKernel<T>(arguments_, 0).run();
      ptx::sync_block();
    }
    if (batch_.method == MatrixMethod::Svd) {
      multiply_a_by_v();
    }
    if (batch_.method != MatrixMethod::Eigh) {
      HouseholderKernel<T>(arguments_, 0).run();
      ptx::sync_block();
    }
    run_pass(ColumnPass::Finish);
  }

 private:
  EINLOOM_DEVICE void run_pass(ColumnPass pass) const {
    for (i64 column = ptx::thread_index() / kWarpSize; column < columns_of_pass(batch_, pass);
         column += ptx::thread_count() / kWarpSize) {
      ColumnWork<T, WarpTeam>(batch_, 0, column, {}).run(pass);
    }
    ptx::sync_block();
  }

  EINLOOM_DEVICE void multiply_a_by_v() const {
    const auto rows = static_cast<u32>(batch_.a.rows);
    const auto size = static_cast<u32>(batch_.a.columns);
    const T* a = batch_.a.column<T>(0, 0);
    const T* v = batch_.v.column<T>(0, 0);
    T* product = batch_.triangle.column<T>(0, 0);
    for (u32 i = ptx::thread_index(); i < rows * size; i += ptx::thread_count()) {
      T sum{};
      for (u32 k = 0; k < size; ++k) {
        sum = multiply_add(a[k * rows + i % rows], v[i / rows * size + k], sum);
      }
      product[i] = sum;
    }
    ptx::sync_block();
  }

  const MatrixArguments& arguments_;
  const MatrixBatch& batch_;
};

template <MatrixKernel Kernel, class T>
EINLOOM_DEVICE void run_matrix_kernel(const MatrixArguments& arguments) {
  const MatrixBatch& batch = arguments.batch;
  if constexpr (Kernel == MatrixKernel::Columns) {
    const i64 columns = columns_of_pass(batch, arguments.pass);
    for (i64 item = ptx::block_index(); item < batch.count * columns; item += ptx::block_count()) {
      ColumnWork<T, BlockTeam>(batch, item / columns, item % columns, {})
          .run(arguments.pass, arguments.typical_size);
    }
  } else if constexpr (Kernel == MatrixKernel::Householder) {
    HouseholderKernel<T>(arguments, ptx::block_index()).run();
  } else if constexpr (Kernel == MatrixKernel::Jacobi) {
    JacobiKernel<T>(arguments, ptx::block_index()).run();
  } else {
    WholeMatrixKernel<T>(
        reinterpret_cast<const MatrixArguments*>(arguments.list)[ptx::block_index()])
        .run();
  }
}

}  // namespace einloom::kernels
