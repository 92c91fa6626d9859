#include "cpu/map.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/offsets.hpp"
#include "cpu/operators.hpp"

namespace einloom::detail::cpu {
namespace {

constexpr int64_t kMostWidth = 256;
constexpr int64_t kTransposingWidth = 64;
constexpr int64_t kTileRows = 32;
constexpr int64_t kLeastParallelCount = int64_t{1} << 15;

// One row of a tile.
struct Row {
  PerTensor<char*> origin;
  const PerTensor<std::array<int64_t, kMostWidth>>& offsets;
  std::size_t width;

  auto offset_in(Tensor tensor) const {
    return [&table = offsets[tensor]](std::size_t i) { return table[i]; };
  }
};

// Then bits are moved as they are, the payload of a NaN too.
bool is_plain_copy(const Problem& problem, const Call& call) {
  return problem.type(kA) == problem.type(kD) && problem.tensors[kA].op == Operator::Identity &&
         problem.formula.with_b == Operator::Add && problem.formula.with_c == Operator::Add &&
         call.touches(kA) && !call.touches(kB) && !call.touches(kC) && call.alpha == 1.0;
}

void copy_row(const Problem& problem, const Call& /*call*/, const Row& row) {
  with_element_type(problem.type(kD), [&]<class T>(T) {
    const char* source = row.origin[kA];
    char* target = row.origin[kD];
    constexpr int64_t kBytes = sizeof(T);
    for (std::size_t i = 0, width = row.width; i < width; ++i) {
      std::memmove(target + row.offsets[kD][i] * kBytes, source + row.offsets[kA][i] * kBytes,
                   kBytes);
    }
  });
}

template <class Value>
void compute_row(const Problem& problem, const Call& call, const Row& row) {
  std::array<std::array<Value, kMostWidth>, 2> storage;
  const std::span<Value> values(storage[0].data(), row.width);
  const std::span<Value> terms(storage[1].data(), row.width);
  const auto read = [&](Tensor input, Scalar factor, std::span<Value> into) {
    if (!call.touches(input)) {
      std::fill(into.begin(), into.end(), as_value<Value>(factor));
      return;
    }
    gather(problem.tensors[input], row.origin[input], row.offset_in(input), into);
    for (Value& value : into) {
      value = times(value, factor);
    }
  };
  const auto include = [&](Tensor input, Scalar factor, Operator op) {
    if (call.touches(input) || op != Operator::Add) {
      read(input, factor, terms);
      with_binary<Value>(op, [&](auto combine, Value) {
        std::transform(values.begin(), values.end(), terms.begin(), values.begin(), combine);
      });
    }
  };
  read(kA, call.alpha, values);
  include(kB, call.b_factor, problem.formula.with_b);
  include(kC, call.beta, problem.formula.with_c);
  scatter(problem.type(kD), row.origin[kD], row.offset_in(kD), values);
}

}  // namespace

Map::Map(const Problem& problem)
    : problem_(problem), across_rows_(problem.output_modes()), width_(kMostWidth) {
  Tensor follower = kD;
  for (const Tensor input : kInputs) {
    const bool transposed =
        !across_rows_.empty() && across_rows_[0].stride[input] != 0 &&
        std::abs(across_rows_[0].stride[input]) > least_stride(across_rows_, input);
    if (transposed && follower == kD) {
      follower = input;
      width_ = kTransposingWidth;
    }
  }
  // The mode in which the follower is contiguous stays out of the rows, unless a row takes it
  // whole.
  const int64_t contiguous = least_stride(across_rows_, follower);
  for (auto mode = across_rows_.begin();
       mode != across_rows_.end() && total_extent(along_rows_) < width_ / 2;) {
    if (follower != kD && std::abs(mode->stride[follower]) == contiguous &&
        total_extent(along_rows_) * mode->extent > width_) {
      break;
    }
    along_rows_.push_back(*mode);
    mode = across_rows_.erase(mode);
  }
  across_rows_ = in_memory_order(across_rows_, follower);
}

void Map::run(const Call& call) const {
  auto* run_row = is_complex(problem_.type(kD)) ? compute_row<Scalar> : compute_row<double>;
  if (is_plain_copy(problem_, call)) {
    run_row = copy_row;
  }
  const int64_t length = total_extent(along_rows_);
  const int64_t rows = total_extent(across_rows_);
  const int64_t tiles_along = ceil_div(length, width_);
  const int64_t tiles = tiles_along * ceil_div(rows, kTileRows);
#pragma omp parallel for schedule(static) if (length * rows >= kLeastParallelCount)
  for (int64_t tile = 0; tile < tiles; ++tile) {
    const int64_t first = tile % tiles_along * width_;
    const int64_t first_row = tile / tiles_along * kTileRows;
    const int64_t width = std::min(width_, length - first);
    const int64_t height = std::min(kTileRows, rows - first_row);
    PerTensor<std::array<int64_t, kMostWidth>> offsets;
    PerTensor<std::array<int64_t, kTileRows>> row_offsets;
    for (const Tensor tensor : kTensors) {
      if (call.touches(tensor)) {
        fill_offsets(along_rows_, tensor, first, width, offsets[tensor].data());
        fill_offsets(across_rows_, tensor, first_row, height, row_offsets[tensor].data());
      }
    }
    for (int64_t i = 0; i < height; ++i) {
      Row row{{}, offsets, static_cast<std::size_t>(width)};
      for (const Tensor tensor : kTensors) {
        if (call.touches(tensor)) {
          row.origin[tensor] = call.origin(problem_, tensor) +
                               row_offsets[tensor][i] * problem_.bytes_per_element(tensor);
        }
      }
      run_row(problem_, call, row);
    }
  }
}

}  // namespace einloom::detail::cpu
