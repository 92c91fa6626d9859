// An operation as the user stated it, checked and cut into problems with plain strides.
#pragma once

#include <cmath>

#include "einloom/elementwise.hpp"
#include "problem/call.hpp"
#include "problem/overlap.hpp"

namespace einloom::detail {

// Which of Plan's functions runs the operation. Only a network runs a group.
enum class Form { Contraction, Reduction, Permutation, Binary, Ternary, Group };

constexpr bool sums(Form form) { return form == Form::Contraction || form == Form::Reduction; }

struct Statement {
  Form form;
  PerTensor<const Operand*> operands;  // null for those that the form lacks
  Operator with_b = Operator::Add;
  Operator with_c = Operator::Add;
  Padding padding = {};
  bool is_mixed = false;  // see mixes_fp16_and_fp32()
  bool is_gauged = false;
};

struct Piece {
  Problem problem;
  Binding binding;
};

struct Group;
struct TaskSource;

struct Task {
  struct Memory {
    bool present = false;
    DataType type = DataType::F32;
    Footprint footprint;
    bool may_be_d = false;
  };

  Form form;
  PerTensor<Memory> tensors;
  bool reads_factors;  // false if A or B is empty
  // In order of execution: none if D is empty, and several for padding or a partial channel block.
  std::vector<Piece> pieces;
  std::string signature;
  std::size_t hash;                    // of the signature
  std::shared_ptr<TaskSource> source;  // of a sum
  // Not in the signature, since a tuned kernel serves either way.
  bool is_gauged = false;
  std::shared_ptr<const Group> group = nullptr;
  std::vector<Footprint> more_inputs = {};  // of that, after A and B
};

// Equal for statements that differ at most in the names of their labels. Plan cache files store it,
// so the text of a statement never changes; docs/plans.md describes it.
std::string signature_of(const Statement& statement);

// Whether an integer output can be multiplied by this, or filled with it.
inline bool is_whole(Scalar number) {
  return number == std::trunc(number.real()) && std::abs(number.real()) <= 0x1p53;
}

// Throws for a bad statement.
Task make_task(const Statement& statement);

// Takes the arguments as the user gave them, and drops the pointers that will not be read. Throws
// for whatever would make the call wrong on any back end, and allocates nothing otherwise.
Call checked_call(const Task& task, Call given, std::size_t required_workspace);

}  // namespace einloom::detail
