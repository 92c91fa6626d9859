// The two back ends. Each fills in a batch whose `a` is packed, up to and with ColumnPass::Finish.
#pragma once

#include <set>
#include <span>

#include "linalg/device.hpp"

namespace einloom::detail::linalg {

// Larger matrices run one at a time, on LAPACK's own threads.
constexpr int64_t kMostElementsPerThread = int64_t{96} * 96;

void solve_on_cpu(Work& work, MatrixBatch batch);

// The `disturbed` matrices get noise first, as a second attempt at them.
using Entries = std::set<int64_t>;
void solve_on_gpu(Work& work, Device& device, const MatrixBatch& batch, const Entries& disturbed);

// Likewise for batches of one matrix each, of any shapes. Tests give a `device`, which then does
// all.
void solve_ragged_on_gpu(Work& work, std::span<const MatrixBatch> matrices,
                         const Entries& disturbed, Device* device = nullptr);

}  // namespace einloom::detail::linalg
