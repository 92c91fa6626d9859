// An operation with its data, and its check against an independent long double loop.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <functional>
#include <limits>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "einloom/einloom.hpp"
#include "problem/task.hpp"

namespace einloom::test {

using detail::Form;
using Random = std::mt19937_64;
using Exact = std::complex<long double>;
using Integers = std::vector<std::int64_t>;

constexpr Status kInvalid = Status::InvalidValue;
constexpr long double kInfinity = std::numeric_limits<long double>::infinity();

Labels labels_of(std::string_view letters);

inline Operand dense(std::string_view letters, const Integers& extents,
                     DataType type = DataType::F64) {
  return {{type, extents}, labels_of(letters)};
}

std::int64_t offset_along(const TensorDescriptor& tensor, std::size_t mode, std::int64_t index);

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
  Integers spare_offsets() const;  // of a last channel block
  std::vector<Exact> values() const;
  void assign(const std::vector<Exact>& row_major);
  void randomize(Random& random);
};

// A tensor that the form lacks has rank 0 or D's layout, and a factor of 0.
struct TestCase {
  TestTensor a;
  TestTensor b;
  TestTensor c;
  TestTensor d;
  Scalar alpha = 1;
  Scalar b_factor = 0;  // of an elementwise B
  Scalar beta = 0;      // of C
  Form form = Form::Contraction;
  Operator with_b = Operator::Add;  // in a reduction, its operator
  Operator with_c = Operator::Add;
  Padding padding;
  std::uint64_t strategy = 0;  // on a GPU; see strategies.hpp
  bool in_place = false;       // D serves as C, which is then a copy of it
  std::size_t workspace_limit = kNoWorkspaceLimit;
  PlanPreference math;  // only its math settings count

  // C is laid out like D.
  TestCase(const Operand& left, const Operand& right, const Operand& output);
  TestCase(TestTensor left, TestTensor right, TestTensor addend, TestTensor output);

  Operation operation() const;
  std::string describe() const;
};

// A reduction or a permutation.
TestCase unary_case(Form form, const Operand& input, const Operand& output);

// Row-major tensors of one type with random inputs, as in dense_case("ab,bc->ac", {{'a', 2}, ...}).
TestCase dense_case(std::string_view subscripts,
                    const std::map<std::int32_t, std::int64_t>& extents, DataType type);

// Checks each element of `result` against its own error bound, and that no other byte has changed.
testing::AssertionResult matches_reference(const TestCase& tested, const TestTensor& result);

// Runs `action` and expects an Error whose message contains `text`.
testing::AssertionResult throws(Status status, std::string_view text,
                                const std::function<void()>& action);

}  // namespace einloom::test
