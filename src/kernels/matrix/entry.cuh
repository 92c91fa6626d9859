// The entry point of the factorizations' kernels.
#pragma once

#include "kernels/common/entry.cuh"
#include "kernels/matrix/matrix_kernels.cuh"

namespace einloom::kernels {

EINLOOM_KERNEL(kMostMatrixThreads, 1)(const __grid_constant__ MatrixArguments arguments) {
  run_matrix_kernel<MatrixKernel{spec::kernel}, Element<ElementType{spec::type}>>(arguments);
}

}  // namespace einloom::kernels
