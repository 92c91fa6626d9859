// Seeded random operations.
#pragma once

#include "support/test_case.hpp"

namespace einloom::test {

enum class Flavour {
  Odd,       // small; diagonals, empty extents, gaps, reversed and broadcast modes, any alignment
  Tiled,     // several tiles, in layouts that mostly allow vectors
  LongSum,   // few outputs and many terms, so that K is split
  Qubits,    // many modes of extent 2
  Matrices,  // 16-bit, with few modes and extents that TMA can follow
  Blocked,   // channel-blocked tensors, mostly with a partial last block
};

// Those that suit every form.
inline const std::vector<Flavour> kFlavours = {Flavour::Odd, Flavour::Tiled, Flavour::LongSum,
                                               Flavour::Qubits, Flavour::Blocked};

TestCase random_case(Flavour flavour, std::uint64_t seed, Form form = Form::Contraction);

template <class T>
const T& pick(Random& random, const std::vector<T>& choices) {
  return choices[random() % choices.size()];
}

}  // namespace einloom::test
