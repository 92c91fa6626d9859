// A contraction in normal form: the one description that the planner and both back ends read.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "einloom/contraction.hpp"
#include "problem/overlap.hpp"
#include "problem/types.hpp"
#include "support/integers.hpp"

namespace einloom::detail {

enum Tensor : int { kA, kB, kC, kD };
constexpr int kTensorCount = 4;
constexpr std::array<Tensor, kTensorCount> kTensors = {kA, kB, kC, kD};

template <class T>
using PerTensor = std::array<T, kTensorCount>;

struct Mode {
  int64_t extent;             // at least 2
  PerTensor<int64_t> stride;  // in elements; 0 where the tensor lacks the mode

  bool operator==(const Mode&) const = default;
};

using Modes = std::vector<Mode>;

struct TensorInfo {
  DataType type;
  bool conjugate;
  int64_t origin;  // elements from the user's pointer to where the normalized indices are all 0
  Footprint footprint;
};

// Modes are classed by their strides, so a broadcast operand does not count as having the mode.
// D's strides are positive, and each list is in D's order, or for `k` in A's.
struct Problem {
  Modes m;      // in D, not in B
  Modes n;      // in D and B, not in A
  Modes k;      // not in D
  Modes batch;  // in D, A and B
  PerTensor<TensorInfo> tensors;
  bool empty_output;  // then there are no modes
  bool empty_sum;     // then `k` is empty, and D = beta * C
  bool c_like_d;      // C may be D itself

  DataType type(Tensor tensor) const { return tensors[tensor].type; }
  int bytes_per_element(Tensor tensor) const { return element_bytes(type(tensor)); }

  // The modes that an input shares with D alone.
  const Modes& free_modes(Tensor input) const { return input == kA ? m : n; }

  template <class Function>
  void for_each_mode(Function function) const {
    for (const Modes* modes : {&m, &n, &k, &batch}) {
      for (const Mode& mode : *modes) {
        function(mode);
      }
    }
  }
};

// Validates; drops modes of extent 1, takes diagonals, reverses and merges modes.
Problem normalize(const Operand& a, const Operand& b, const Operand& c, const Operand& d);

int64_t total_extent(const Modes& modes);

// Ascending by the size of the tensor's stride, with the modes that it lacks last.
Modes in_memory_order(Modes modes, Tensor tensor);

// The least size of a non-zero stride, or the largest int64 if there is none.
int64_t least_stride(const Modes& modes, Tensor tensor);

constexpr Tensor other_input(Tensor input) { return input == kA ? kB : kA; }
constexpr char name_of(Tensor tensor) { return static_cast<char>('A' + tensor); }

// 'a' for a letter, else the number.
std::string label_text(std::int32_t label);

}  // namespace einloom::detail
