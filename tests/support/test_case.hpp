// A contraction with its data, and its check against an independent long double loop.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "einloom/einloom.hpp"

namespace einloom::test {

using Random = std::mt19937_64;
using Exact = std::complex<long double>;
using Integers = std::vector<std::int64_t>;

Labels labels_of(std::string_view letters);

// An operand and the host memory around it. Every byte starts as 0xFF, which is NaN in all types,
// so that reading a gap spoils the result and writing one shows.
struct TestTensor {
  Operand operand;
  std::vector<unsigned char> storage;
  std::size_t origin;  // of the element whose indices are all 0, in bytes

  // `shift` elements misalign it; `guard` bytes follow and precede it.
  explicit TestTensor(Operand described, int shift = 0, std::size_t guard = 0);

  DataType type() const { return operand.tensor.type(); }
  Exact get(std::int64_t offset) const;
  void set(std::int64_t offset, Exact value);

  // The offsets of all elements, in row-major order of their indices.
  Integers offsets() const;
  std::vector<Exact> values() const;
  void assign(const std::vector<Exact>& row_major);
  void randomize(Random& random);
};

struct TestCase {
  TestTensor a;
  TestTensor b;
  TestTensor c;
  TestTensor d;
  Scalar alpha = 1;
  Scalar beta = 0;
  bool in_place = false;  // D serves as C, which is then a copy of it
  std::size_t workspace_limit = kNoWorkspaceLimit;

  // C is laid out like D.
  TestCase(const Operand& left, const Operand& right, const Operand& output);
  TestCase(TestTensor left, TestTensor right, TestTensor addend, TestTensor output);

  Contraction contraction() const { return {a.operand, b.operand, c.operand, d.operand}; }
  std::string describe() const;
};

// Row-major tensors of one type with random inputs, as in dense_case("ab,bc->ac", {{'a', 2}, ...}).
TestCase dense_case(std::string_view subscripts,
                    const std::map<std::int32_t, std::int64_t>& extents, DataType type);

// Checks each element of `result` against its own error bound, and that no other byte has changed.
testing::AssertionResult matches_reference(const TestCase& tested, const TestTensor& result);

// Runs `action` and expects an Error whose message contains `text`.
testing::AssertionResult throws(Status status, std::string_view text,
                                const std::function<void()>& action);

}  // namespace einloom::test
