// Reductions on the CPU.
#pragma once

#include <string>

#include "problem/call.hpp"

namespace einloom::detail::cpu {

// The order in which terms are combined follows from the problem alone, not from the thread count.
class Reduction {
 public:
  // `problem` must outlive this object.
  explicit Reduction(const Problem& problem);

  void run(const Call& call) const;
  static std::string kernel() { return "cpu reduce"; }

 private:
  const Problem& problem_;
  Modes outputs_;  // in A's order
};

}  // namespace einloom::detail::cpu
