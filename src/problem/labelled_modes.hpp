// A statement's modes by label, before they are cut into pieces and merged.
#pragma once

#include <mutex>

#include "problem/task.hpp"

namespace einloom::detail {

struct LabelledMode {
  std::int32_t label;
  int64_t extent;  // without padding
  PerTensor<bool> present;
  PerTensor<int64_t> stride;  // between blocks; a repeated label has that of its diagonal
  PerTensor<int64_t> block;   // 1 where the mode is not blocked
  int64_t left = 0;           // D's padding
  int64_t right = 0;

  int64_t offset(Tensor tensor, int64_t index) const {
    return index / block[tensor] * stride[tensor] + index % block[tensor];
  }

  int64_t extent_in(Tensor tensor) const { return tensor == kD ? left + extent + right : extent; }
};

using LabelledModes = std::vector<LabelledMode>;

// What chained_task.cpp makes a sum's other task from, when that is first needed.
struct TaskSource {
  LabelledModes modes;
  PerTensor<TensorInfo> tensors;
  std::once_flag once;
  std::shared_ptr<const Task> chained;
};

// Throws unless the operands' labels and extents fit together.
LabelledModes collect_modes(const Statement& statement);

// The passes that together write all of a D that is not empty.
std::vector<Piece> make_pieces(const Formula& formula, const PerTensor<TensorInfo>& tensors,
                               const LabelledModes& modes, Scalar padding_value);

}  // namespace einloom::detail
