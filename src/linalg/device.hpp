// What the GPU's method needs from a device. Tests emulate it on the host.
#pragma once

#include "linalg/work.hpp"

namespace einloom::detail::linalg {

struct MatrixLaunch {
  kernels::MatrixKernel kernel;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  kernels::MatrixArguments arguments;
};

// All matrices are column-major with no gaps.
class Device {
 public:
  virtual ~Device() = default;

  virtual int sm_count() const = 0;
  virtual int shared_bytes_per_block() const = 0;
  virtual void launch(const MatrixLaunch& launch) = 0;

  // Leaves R in the upper triangle of `a`, and the first `q_columns` of Q in `q`.
  virtual void qr(int64_t rows, int64_t columns, void* a, int64_t q_columns, void* q) = 0;

  // Replaces the lower triangle by the L whose L L^H is the matrix. `info` is as below.
  virtual void cholesky(int64_t size, void* a, int* info) = 0;

  // A becomes A / L^H, for the lower triangle of the square `l`.
  virtual void divide_by_triangle(int64_t rows, int64_t columns, void* a, const void* l) = 0;

  // From the lower triangles, which the vectors replace. The values ascend. `info` is an int for
  // each, on the device, which becomes other than 0 on failure.
  virtual void eigh(int64_t size, int64_t count, void* a, void* values, bool vectors,
                    int* info) = 0;
  virtual std::size_t eigh_workspace(int64_t size, int64_t count, bool vectors) = 0;
};

void run_pass(Device& device, const MatrixBatch& batch, kernels::ColumnPass pass,
              double typical_size = 1);
// With a block for each matrix. `groups` of its `columns`, or of their pairs, are at work at a
// time.
MatrixLaunch block_launch(const Device& device, kernels::MatrixKernel kernel,
                          const MatrixBatch& batch, int64_t element_bytes, int64_t columns,
                          int64_t groups);

void disturb(Device& device, void* matrix, int64_t rows, int64_t columns, double typical_size);

// With einloom's kernels and cuSOLVER, on the work's stream.
std::unique_ptr<Device> open_device(Work& work);

}  // namespace einloom::detail::linalg
