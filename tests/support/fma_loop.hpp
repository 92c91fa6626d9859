// The order that docs/math.md gives for Pedantic, as a plain loop.
#pragma once

#include "support/test_case.hpp"

namespace einloom::test {

// D after a contraction, or after a sum with no operator but conjugation.
TestTensor by_fma_loop(const TestCase& tested);

}  // namespace einloom::test
