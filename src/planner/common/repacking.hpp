// Tgett and Ttgt: a contraction whose operands pass through the workspace as packed matrices.
#pragma once

#include "problem/task.hpp"

namespace einloom::detail {

// Which of A, B and D are copied.
using Copied = PerTensor<bool>;

constexpr std::array<Copied, 7> kCopyChoices = {{{true, false, false, false},
                                                 {false, true, false, false},
                                                 {false, false, false, true},
                                                 {true, true, false, false},
                                                 {true, false, false, true},
                                                 {false, true, false, true},
                                                 {true, true, false, true}}};

struct Repacking {
  std::vector<Piece> before;
  Piece product;
  std::vector<Piece> after;
  std::size_t bytes;  // of the copies, which precede the product's own workspace
};

Repacking repack(const Problem& problem, const Copied& copied);

}  // namespace einloom::detail
