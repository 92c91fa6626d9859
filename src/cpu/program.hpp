// An operation on the CPU: a loop nest for each of its pieces.
#pragma once

#include <variant>

#include "cpu/contraction.hpp"
#include "cpu/integers.hpp"
#include "cpu/map.hpp"
#include "cpu/reduction.hpp"
#include "cpu/tiny.hpp"
#include "problem/task.hpp"

namespace einloom::detail::cpu {

class Blockwise;

class Program {
 public:
  // `task` must outlive this object. Instructions that are named serve tiny problems too.
  explicit Program(const Task& task, const InstructionSet* instructions = nullptr);

  void run(const Call& call) const;

  // Of the first piece; empty if there is none.
  std::string kernel() const;
  std::string arithmetic() const;

 private:
  const Task& task_;
  std::vector<std::variant<Contraction, Reduction, Map, Tiny, IntegerLoops>> loops_;
  std::shared_ptr<const Blockwise> group_;  // in their place
};

}  // namespace einloom::detail::cpu
