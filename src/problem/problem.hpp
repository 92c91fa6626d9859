// One pass over strided tensors, in normal form: what the planner and both back ends read.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "problem/types.hpp"
#include "support/integers.hpp"
#include "support/small_vector.hpp"

namespace einloom::detail {

enum Tensor : int { kA, kB, kC, kD };
constexpr int kTensorCount = 4;
constexpr std::array<Tensor, kTensorCount> kTensors = {kA, kB, kC, kD};
constexpr std::array<Tensor, 3> kInputs = {kA, kB, kC};

template <class T>
using PerTensor = std::array<T, kTensorCount>;

struct Mode {
  int64_t extent;             // at least 2
  PerTensor<int64_t> stride;  // in elements; 0 where the tensor lacks the mode

  bool operator==(const Mode&) const = default;
};

using Modes = SmallVector<Mode, 6>;

struct TensorInfo {
  bool present = false;
  DataType type = DataType::F32;
  Operator op = Operator::Identity;
  int64_t origin = 0;  // elements from the pointer to where the normalized indices are all 0

  bool conjugate() const { return op == Operator::Conjugate; }
};

enum class Kind {
  Contraction,  // D = alpha * sum(A B) + beta * C
  Reduction,    // D = alpha * with_b(A) + beta * C
  Map,          // D = with_c(with_b(alpha * A, factor * B), beta * C)
};

struct Formula {
  Kind kind;
  Operator with_b = Operator::Add;
  Operator with_c = Operator::Add;
  bool seldom_reads_c = false;  // a map that ends a sum, where beta is mostly 0
  bool is_chained = false;      // Pedantic: one chain of fma along `k` as given, the first fastest
  bool is_gauged = false;  // calls may bring gauges; JIT kernels otherwise have no code for them
};

constexpr const char* kInPedanticOrder = ", in the pedantic order";
constexpr const char* kInIntegers = "64-bit integers that wrap around";

// Modes are classed by their strides, so a broadcast operand does not count as having the mode.
// D's strides are positive, and each list is in D's order, or an unchained `k` in A's.
struct Problem {
  Formula formula;
  PerTensor<TensorInfo> tensors;
  Modes m;      // in D, not in B
  Modes n;      // in D and B, not in A
  Modes k;      // not in D
  Modes batch;  // in D, A and B

  // Drops modes of extent 1, and reverses, classes and merges the rest. No extent may be 0.
  Problem(const Formula& computed, const PerTensor<TensorInfo>& operands, const Modes& modes);

  DataType type(Tensor tensor) const { return tensors[tensor].type; }
  int bytes_per_element(Tensor tensor) const { return element_bytes(type(tensor)); }

  bool has_integers() const;

  // The narrowest type, of 32 bits or more, that holds the values of all floating tensors.
  DataType compute_type() const;

  // No operand has an operator but conjugation.
  bool is_linear() const;

  // The modes that an input shares with D alone.
  const Modes& free_modes(Tensor input) const { return input == kA ? m : n; }

  // The summed modes in the input's memory order, unless they are chained.
  Modes depth_along(Tensor input) const;

  // All of D's modes, in its order.
  Modes output_modes() const;
  int64_t output_count() const;

  template <class Function>
  void for_each_mode(Function function) const {
    for (const Modes* modes : {&m, &n, &k, &batch}) {
      for (const Mode& mode : *modes) {
        function(mode);
      }
    }
  }
};

int64_t total_extent(const Modes& modes);

Modes joined(Modes first, const Modes& second);

// Ascending by the size of the tensor's stride, with the modes that it lacks last.
Modes in_memory_order(Modes modes, Tensor tensor);

// The least size of a non-zero stride, or the largest int64 if there is none.
int64_t least_stride(const Modes& modes, Tensor tensor);

// The bytes that the pass must move for the tensor.
double tensor_bytes(const Problem& problem, Tensor tensor);

constexpr Tensor other_input(Tensor input) { return input == kA ? kB : kA; }
constexpr char name_of(Tensor tensor) { return static_cast<char>('A' + tensor); }

// 'a' for a letter, else the number.
std::string label_text(std::int32_t label);

}  // namespace einloom::detail
