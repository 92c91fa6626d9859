#include "linalg/device.hpp"

#include <algorithm>
#include <bit>

#include "support/integers.hpp"

namespace einloom::detail::linalg {

void run_pass(Device& device, const MatrixBatch& batch, kernels::ColumnPass pass,
              double typical_size) {
  const int64_t items = batch.count * columns_of_pass(batch, pass);
  const int64_t threads = std::clamp<int64_t>(round_up(batch.a.rows / 4, kernels::kWarpSize),
                                              kernels::kWarpSize, kernels::kMostMatrixThreads);
  if (items != 0) {
    device.launch({kernels::MatrixKernel::Columns,
                   static_cast<unsigned>(std::min<int64_t>(items, 1 << 20)),
                   static_cast<unsigned>(threads),
                   kernels::kWarpSize * sizeof(double),
                   {batch, pass, {}, typical_size}});
  }
}

MatrixLaunch block_launch(const Device& device, kernels::MatrixKernel kernel,
                          const MatrixBatch& batch, int64_t element_bytes, int64_t columns,
                          int64_t groups) {
  const int64_t rows = batch.a.rows;
  const auto lanes = static_cast<int64_t>(std::min<std::uint64_t>(
      std::bit_ceil<std::uint64_t>(ceil_div(rows, kernels::kRowsPerLane)), kernels::kWarpSize));
  // Neighbouring groups then start in different banks.
  const int64_t pitch =
      lanes * element_bytes >= 128 ? round_up(rows, lanes) : round_up_to_odd(rows, lanes);
  const int64_t note_bytes = kernels::kNotesPerColumn * columns * element_bytes;
  const int64_t held =
      std::min(columns, (device.shared_bytes_per_block() - note_bytes) / (pitch * element_bytes));
  const auto u32 = [](int64_t value) { return static_cast<kernels::u32>(value); };
  return {kernel,
          u32(batch.count),
          u32(std::min<int64_t>(round_up(groups * lanes, kernels::kWarpSize),
                                kernels::kMostMatrixThreads)),
          u32(held * pitch * element_bytes + note_bytes),
          {batch, {}, {u32(lanes), u32(held), u32(pitch), u32(columns)}}};
}

void disturb(Device& device, void* matrix, int64_t rows, int64_t columns, double typical_size) {
  MatrixBatch alone{};
  alone.count = 1;
  alone.a = {reinterpret_cast<std::intptr_t>(matrix), 0, rows, columns};
  run_pass(device, alone, kernels::ColumnPass::Disturb, typical_size);
}

}  // namespace einloom::detail::linalg
