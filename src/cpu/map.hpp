// Permutations and elementwise operations on the CPU.
#pragma once

#include <string>

#include "problem/call.hpp"

namespace einloom::detail::cpu {

// Works on tiles whose rows follow D. Consecutive rows follow an input that lies differently, so
// that its cache lines are used up before they are evicted.
class Map {
 public:
  // `problem` must outlive this object.
  explicit Map(const Problem& problem);

  void run(const Call& call) const;
  static std::string kernel() { return "cpu map"; }

 private:
  const Problem& problem_;
  Modes along_rows_;
  Modes across_rows_;
  int64_t width_;
};

}  // namespace einloom::detail::cpu
