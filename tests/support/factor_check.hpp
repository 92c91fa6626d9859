// Hard matrices, and the check of their factors in long double.
#pragma once

#include "linalg/factors.hpp"
#include "support/test_case.hpp"

namespace einloom::test {

struct FactorCase {
  FactorMethod method;
  DataType type;
  std::int64_t rows;
  std::int64_t columns;
  bool full = false;
  std::int64_t max_rank = INT64_MAX;
};

// Factorizes a batch with one matrix of each kind: random, zero, all ones, of low rank, with
// repeated values, graded in its values and in its columns, tiny and huge.
void check_factors(const Context& context, const FactorCase& tested, std::uint64_t seed,
                   detail::linalg::Device* device = nullptr);

}  // namespace einloom::test
