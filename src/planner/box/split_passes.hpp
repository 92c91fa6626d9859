// A streamed sum in splits, as two passes.
#pragma once

#include <utility>

#include "problem/task.hpp"

namespace einloom::detail::box {

// The first pass leaves a packed copy of D per split in the workspace, and the second reduces
// those. The first keeps the problem's modes as they are, which a summation order names.
std::pair<Piece, Piece> split_passes(const Problem& problem, int64_t splits);

}  // namespace einloom::detail::box
