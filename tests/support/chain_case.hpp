// A network with an order of contraction and data, and its check against long double steps.
#pragma once

#include "support/test_case.hpp"

namespace einloom::test {

struct ChainCase {
  std::vector<TestTensor> inputs;
  TestTensor output;                      // holds C
  std::vector<std::array<int, 2>> steps;  // of the inputs, and then of the steps' results
  Scalar alpha = 1;
  Scalar beta = 0;

  std::vector<Operand> operands() const;
  std::string describe() const;
};

// Each step applies an operand, or the product of two, to the result so far. Layouts are random,
// and no step has more than `most_terms`.
ChainCase random_chain(Random& random, DataType type, std::int64_t most_terms);

// Row-major tensors, from left to right.
ChainCase dense_chain(std::string_view subscripts,
                      const std::map<std::int32_t, std::int64_t>& extents, DataType type);

// Gives `execute` the inputs, the output and a poisoned workspace on the context's device.
using ExecuteChain = std::function<void(std::span<const void* const>, void*, Workspace)>;
TestTensor run_chain(const Context& context, const ChainCase& tested, std::size_t workspace_bytes,
                     const ExecuteChain& execute);

// The plan is of the whole chain as a group.
TestTensor run_group(const Context& context, const ChainCase& tested, const Plan& plan);

// Checks each element against its own error bound, and that no other byte has changed.
testing::AssertionResult matches_reference(const ChainCase& tested, const TestTensor& result);

}  // namespace einloom::test
