// Several steps of a network that run as one, so that their intermediates stay on the chip.
#pragma once

#include <bitset>
#include <set>
#include <span>

#include "problem/task.hpp"

namespace einloom::detail {

// The offsets of a constant's elements that are not 0.
using Nonzeros = std::set<int64_t>;

// In normal form: no mode has an extent of 1, none continues another in all tensors, and the
// result's strides are positive.
struct Group {
  static constexpr int kMostSteps = 12;
  static constexpr int kMostModes = 128;

  using ModeSet = std::bitset<kMostModes>;
  using Pair = std::array<int, 2>;

  struct Leg {
    int mode;
    int64_t stride;  // in elements; 0 in an intermediate
  };

  struct Value {
    SmallVector<Leg, 8> legs = {};  // the innermost first
    ModeSet modes = {};
    int64_t origin = 0;
    bool conjugate = false;
    std::shared_ptr<const Nonzeros> nonzeros = nullptr;  // of a constant input

    int64_t stride(int mode) const;
  };

  DataType type;  // of all values
  std::vector<int64_t> extents;
  std::vector<Value> values;  // the inputs, and then what each step makes
  std::vector<Pair> steps;

  // The operands have one type and no channel blocks, and at most kMostModes labels in all.
  Group(std::span<const Operand> inputs, std::vector<Pair> pairs, const Operand& output);

  // A contraction as one step. The origins stay with the problem.
  explicit Group(const Problem& problem);

  int inputs() const { return static_cast<int>(steps.size()) + 1; }
  int result() const { return static_cast<int>(values.size()) - 1; }

 private:
  Value value_of(const Operand& operand, Labels& seen);
  void make_strides_positive();
  void merge_modes();
  void add_intermediates();
};

// Its one piece describes the result, and C lies as D does.
Task make_task(Group group);

}  // namespace einloom::detail
