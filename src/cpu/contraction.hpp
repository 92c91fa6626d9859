// The CPU back end.
#pragma once

#include <string>

#include "cpu/micro_kernel.hpp"
#include "problem/call.hpp"

namespace einloom::detail::cpu {

// The order in which the loops visit each class of modes.
struct LoopOrder {
  Tensor row_input;  // the micro-kernel's vectors run along its free modes
  Modes rows;
  Modes columns;
  Modes depth;
  Modes outputs;  // all of D's modes, for the direct loop
};

// Each output is summed by one thread in a fixed order, so the thread count changes no bit. It also
// runs chained reductions, whose B is 1.
class Contraction {
 public:
  // `problem` must outlive this object.
  explicit Contraction(const Problem& problem,
                       const InstructionSet& instructions = instruction_sets()[0]);

  void run(const Call& call) const;

  std::string kernel() const;
  std::string arithmetic() const;

 private:
  const Problem& problem_;
  const InstructionSet& instructions_;
  LoopOrder order_;
  bool packs_;
};

// Copies blocks of both inputs into contiguous panels and multiplies those by micro-kernels.
void run_packed(const Problem& problem, const LoopOrder& order, const InstructionSet& instructions,
                const Call& call);

// Sums each output where its inputs lie, for problems with too little reuse to repay packing.
void run_direct(const Problem& problem, const LoopOrder& order, const Call& call);

std::string describe_processor();

}  // namespace einloom::detail::cpu
