// The loops for all problems that have an integer or bool tensor.
#pragma once

#include "problem/call.hpp"

namespace einloom::detail::cpu {

class IntegerLoops {
 public:
  struct Order {
    Modes outputs;
    Modes terms;
    bool along_terms = false;  // else the inner loop runs along the outputs
  };

  explicit IntegerLoops(const Problem& problem);

  void run(const Call& call) const;

  static std::string kernel() { return "cpu integer"; }
  std::string arithmetic() const { return is_integer(problem_.type(kD)) ? kInIntegers : "fp64"; }

 private:
  const Problem& problem_;
  Order order_;
};

}  // namespace einloom::detail::cpu
