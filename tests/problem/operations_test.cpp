// What the constructors of permutations, reductions and elementwise operations refuse.
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

constexpr Status kUnsupported = Status::NotSupported;

Operand with_operator(Operand operand, Operator op) {
  operand.op = op;
  return operand;
}

Operand blocked(std::string_view letters, const Integers& extents, ChannelBlock block) {
  return {TensorDescriptor::channel_blocked(DataType::F64, extents, block), labels_of(letters)};
}

TEST(Operations, NameWhatIsWrongWithLabels) {
  const Operand a = dense("ab", {2, 3});
  EXPECT_TRUE(throws(kInvalid, "mode 'b' of A is not a mode of D",
                     [&] { Permutation(a, dense("a", {2})); }));
  EXPECT_TRUE(
      throws(kInvalid, "output mode 'c' is in no input", [&] { Reduction(a, dense("c", {2})); }));
  EXPECT_TRUE(throws(kInvalid, "mode 'z' of B is not a mode of D",
                     [&] { Elementwise(a, Operator::Add, dense("z", {2}), Operator::Add, a, a); }));
  EXPECT_TRUE(throws(kInvalid, "extent 3 in A but 2 in D", [&] {
    Permutation(a, dense("ba", {2, 2}));
  }));
}

TEST(Operations, NameWhatIsWrongWithOperatorsAndTypes) {
  const Operand real = dense("a", {2});
  const Operand complex = dense("a", {2}, DataType::C64);
  EXPECT_TRUE(throws(kInvalid, "takes a unary one",
                     [&] { Permutation(with_operator(real, Operator::Max), real); }));
  EXPECT_TRUE(throws(kInvalid, "sqrt is no binary operator",
                     [&] { Reduction(real, real, Operator::Sqrt); }));
  EXPECT_TRUE(throws(kInvalid, "is no Operator",
                     [&] { Elementwise(real, static_cast<Operator>(4), real, real); }));
  EXPECT_TRUE(throws(kUnsupported, "complex operand takes",
                     [&] { Permutation(with_operator(complex, Operator::Exp), complex); }));
  EXPECT_TRUE(throws(kUnsupported, "complex numbers have no max",
                     [&] { Reduction(complex, complex, Operator::Max); }));
  EXPECT_TRUE(throws(kUnsupported, "cannot hold", [&] { Permutation(complex, real); }));
  EXPECT_TRUE(throws(kUnsupported, "a contraction takes",
                     [&] { Contraction(with_operator(real, Operator::Abs), real, real); }));
}

TEST(Operations, NameWhatIsWrongWithPadding) {
  const Operand a = dense("a", {2});
  const Operand d = dense("a", {5});
  EXPECT_TRUE(throws(kInvalid, "the padding lists 2", [&] { Permutation(a, d, {{1, 2}, {}}); }));
  EXPECT_TRUE(throws(kInvalid, "cannot include a padding of -1 and 4", [&] {
    Permutation(a, d, {{-1}, {4}});
  }));
  EXPECT_TRUE(throws(kInvalid, "but 3 in D without its padding", [&] {
    Permutation(a, d, {{1}, {1}});
  }));
  EXPECT_TRUE(throws(kInvalid, "must be real", [&] { Permutation(a, d, {{3}, {}, {0, 1}}); }));
  EXPECT_TRUE(throws(kUnsupported, "left padding", [&] {
    Permutation(a, blocked("a", {5}, {0, 4}), {{3}, {}});
  }));
}

TEST(Operations, NameWhatIsWrongWithChannelBlocks) {
  EXPECT_TRUE(throws(kInvalid, "power of two", [] { blocked("a", {5}, {0, 6}); }));
  EXPECT_TRUE(throws(kInvalid, "mode 1 cannot be blocked", [] { blocked("a", {5}, {1, 8}); }));
  EXPECT_TRUE(throws(kInvalid, "size overflow", [] {
    blocked("a", {5}, {0, std::int64_t{1} << 62});
  }));
  EXPECT_TRUE(throws(kUnsupported, "repeated", [] {
    Reduction(blocked("aa", {5, 5}, {0, 4}), dense("", {}));
  }));
  EXPECT_TRUE(throws(kUnsupported, "partial block", [] {
    Reduction(blocked("a", {5}, {0, 4}), dense("", {}), Operator::Max);
  }));
  EXPECT_NO_THROW(Reduction(blocked("a", {8}, {0, 4}), dense("", {}), Operator::Max));
  const Operand overlapping{
      TensorDescriptor::channel_blocked(DataType::F64, {3, 2}, {8, 3}, {0, 4}), labels_of("ab")};
  EXPECT_TRUE(throws(kInvalid, "overlaps itself", [&] {
    Permutation(dense("ab", {3, 2}), overlapping);
  }));
}

}  // namespace
}  // namespace einloom::test
