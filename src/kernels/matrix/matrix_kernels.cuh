// The factorizations' kernels.
#pragma once

#include "kernels/matrix/householder_kernel.cuh"
#include "kernels/matrix/jacobi_kernel.cuh"
#include "kernels/matrix/matrix_columns.cuh"

namespace einloom::kernels {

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
    for (u32 bit = 1; bit < kWarpSize; bit *= 2) {
      value = both(value, ptx::shuffle_xor(value, bit));
    }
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
  } else {
    JacobiKernel<T>(arguments, ptx::block_index()).run();
  }
}

}  // namespace einloom::kernels
