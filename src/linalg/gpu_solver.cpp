// Chooses between a block for each matrix, and the whole GPU for one matrix after another.
#include <algorithm>

#include "linalg/gram_cascade.hpp"
#include "linalg/leading_subspace.hpp"
#include "linalg/solvers.hpp"
#include "linalg/tall_qr.hpp"
#include "support/integers.hpp"
#include "support/interruption.hpp"
#include "support/log.hpp"

namespace einloom::detail::linalg {
namespace {

using kernels::ColumnPass;
using kernels::MatrixKernel;

// cuSOLVER's batched eigh takes half a megabyte of workspace for each matrix, however small. Above
// this size it is as fast as Jacobi rotations, and more accurate.
constexpr int64_t kMostJacobiEighSize = 16;
constexpr int64_t kMostBlockRows = 1 << 16;
constexpr int64_t kEighWorkspaceBytes = int64_t{1} << 30;

class GpuSolver {
 public:
  GpuSolver(Work& work, Device& device, const MatrixBatch& batch, const Entries& disturbed)
      : work_(work),
        device_(device),
        batch_(batch),
        disturbed_(disturbed),
        element_bytes_(element_bytes(work.type())) {}

  void run() {
    run_pass(device_, batch_, ColumnPass::Measure);
    run_pass(device_, batch_, ColumnPass::Scale);
    for (const int64_t matrix : disturbed_) {
      disturb(device_, work_.address(batch_.a, matrix), batch_.a.rows, batch_.a.columns, 1);
    }
    if (batch_.rank() != 0) {
      solve();
    }
    run_pass(device_, batch_, ColumnPass::Finish);
  }

 private:
  int* failure(int64_t matrix) const { return reinterpret_cast<int*>(batch_.failures) + matrix; }

  void solve() const {
    switch (batch_.method) {
      case MatrixMethod::Qr:
        return orthogonalize();
      case MatrixMethod::Svd:
        return batch_.u.columns != 0 && batch_.u.columns < batch_.a.columns ? leading_svd() : svd();
      case MatrixMethod::Eigh:
        return eigh();
    }
  }

  void launch_blocks(MatrixKernel kernel, int64_t columns, int64_t groups) const {
    device_.launch(block_launch(device_, kernel, batch_, element_bytes_, columns, groups));
  }

  // Whether a block for each matrix is sooner done with its reflections than cuSOLVER is with one
  // matrix after another, in a QR. `library_factor` adapts that to another method. Fitted on an
  // H100.
  bool blocks_are_faster(int64_t columns, double library_factor) const {
    if (columns > kernels::kMostBlockColumns || batch_.a.rows > kMostBlockRows) {
      return false;
    }
    const auto steps = static_cast<double>(batch_.rank());
    const auto bytes = static_cast<double>(batch_.a.rows * columns * element_bytes_);
    const double per_byte = bytes > 2 * device_.shared_bytes_per_block() ? 8e-5 : 2.4e-5;
    const double block_us =
        steps * (1.8 + std::max(bytes * per_byte, 0.02 * static_cast<double>(batch_.a.rows)));
    const double library_us = 100 + 5.5 * steps;
    return static_cast<double>(ceil_div(batch_.count, device_.sm_count())) * block_us <
           static_cast<double>(batch_.count) * library_us * library_factor;
  }

  // The QR of `triangle`.
  void orthogonalize() const {
    const int64_t columns = std::max(batch_.a.columns, batch_.u.columns);
    if (blocks_are_faster(columns, 1)) {
      launch_blocks(MatrixKernel::Householder, columns, columns);
      return;
    }
    for (int64_t matrix = 0; matrix < batch_.count; ++matrix) {
      poll_watch();
      tall_qr(work_, device_, batch_.a.rows, batch_.a.columns,
              work_.address(batch_.triangle, matrix), batch_.u.columns,
              work_.address(batch_.u, matrix));
    }
  }

  Placed all_of(const MatrixArray& array, std::int32_t row, std::int32_t column) const {
    return {
        work_.address(array, 0),
        {{work_.type(), {batch_.count, array.rows, array.columns}, {array.pitch, 1, array.rows}},
         {'b', row, column}}};
  }

  // U is formed as in form_left_vectors().
  void svd() const {
    const int64_t size = batch_.a.columns;
    std::vector<int> is_left(batch_.count, 1);
    if (blocks_are_faster(size, 0.75)) {
      launch_blocks(MatrixKernel::Jacobi, size, ceil_div(size, 2));
      work_.copy_and_wait(is_left.data(), failure(0), is_left.size() * sizeof(int));
      if (const auto count = std::count(is_left.begin(), is_left.end(), 1); count != 0) {
        log(LogLevel::Warning, "Jacobi rotations did not converge on ", count,
            " matrices, which are solved again one by one");
      }
    }
    for (int64_t matrix = 0; matrix < batch_.count; ++matrix) {
      if (is_left[matrix] != 0) {
        poll_watch();
        run_gram_cascade(work_, device_, batch_, matrix, disturbed_.contains(matrix));
      }
    }
    if (batch_.u.columns != 0) {
      work_.contract(all_of(batch_.a, 'i', 'k'), all_of(batch_.v, 'k', 'j'),
                     all_of(batch_.triangle, 'i', 'j'));
      orthogonalize();
    }
  }

  void leading_svd() const {
    for (int64_t matrix = 0; matrix < batch_.count; ++matrix) {
      const bool is_disturbed = disturbed_.contains(matrix);
      if (is_disturbed || !find_leading_part(work_, device_, batch_, matrix)) {
        poll_watch();
        run_gram_cascade(work_, device_, batch_, matrix, is_disturbed);
        form_left_vectors(work_, device_, batch_, matrix);
      }
    }
  }

  void eigh() const {
    const int64_t size = batch_.a.columns;
    if (size <= kMostJacobiEighSize) {
      launch_blocks(MatrixKernel::Jacobi, size, ceil_div(size, 2));
      return;
    }
    // On large matrices, cuSOLVER's batched routine needs several to fill the GPU.
    const bool vectors = batch_.u.columns != 0;
    int64_t group =
        size > 128 && batch_.count < std::max<int64_t>(size / 128, 8) ? 1 : batch_.count;
    group = std::min(group, std::max<int64_t>(INT32_MAX / 8 / (size * size), 1));
    while (group > int64_t{2} * device_.sm_count() &&
           device_.eigh_workspace(size, group, vectors) > kEighWorkspaceBytes) {
      group = ceil_div(group, 2);
    }
    // All groups have one size and one place in memory, so that they run the same kernels. The last
    // may overlap the one before it.
    const int64_t bytes = group * size * size * element_bytes_;
    const int64_t value_bytes = size * element_bytes(work_.real_type());
    const bool is_whole = group == batch_.count;
    const std::shared_ptr<void> place = work_.allocate(is_whole ? 0 : bytes);
    for (int64_t next = 0; next < batch_.count; next += group) {
      poll_watch();
      const int64_t first = std::min<int64_t>(next, batch_.count - group);
      void* matrices = is_whole ? work_.address(batch_.v, 0) : place.get();
      work_.copy(matrices, work_.address(batch_.a, first), bytes);
      device_.eigh(size, group, matrices,
                   reinterpret_cast<char*>(batch_.scaled_values.address) + first * value_bytes,
                   vectors, failure(first));
      work_.copy(work_.address(batch_.v, first), matrices, is_whole ? 0 : bytes);
    }
  }

  Work& work_;
  Device& device_;
  const MatrixBatch& batch_;
  const Entries& disturbed_;
  int64_t element_bytes_;
};

}  // namespace

void solve_on_gpu(Work& work, Device& device, const MatrixBatch& batch, const Entries& disturbed) {
  GpuSolver(work, device, batch, disturbed).run();
}

}  // namespace einloom::detail::linalg
