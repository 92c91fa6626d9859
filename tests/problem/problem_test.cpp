#include "problem/problem.hpp"

#include "support/access.hpp"
#include "support/test_case.hpp"

namespace einloom::test {
namespace {

constexpr DataType kF64 = DataType::F64;

testing::AssertionResult refuses(const Operand& a, const Operand& b, const Operand& d,
                                 std::string_view text, Status status = kInvalid) {
  return throws(status, text, [&] { const Contraction contraction(a, b, d); });
}

TEST(Problem, MergesAndClassesModes) {
  const Operand d = dense("zabc", {2, 3, 4, 6});
  const Contraction contraction(dense("zabkul", {2, 3, 4, 5, 1, 7}), dense("zklc", {2, 5, 7, 6}),
                                d);
  const detail::Problem& problem = detail::Access::task(contraction)->pieces[0].problem;
  EXPECT_EQ(problem.m, (detail::Modes{{12, {35, 0, 6, 6}}}));
  EXPECT_EQ(problem.n, (detail::Modes{{6, {0, 1, 1, 1}}}));
  EXPECT_EQ(problem.k, (detail::Modes{{35, {1, 6, 0, 0}}}));
  EXPECT_EQ(problem.batch, (detail::Modes{{2, {420, 210, 72, 72}}}));
}

TEST(Problem, NamesWhatIsWrongWithLabels) {
  const Operand a = dense("ab", {2, 3});
  EXPECT_TRUE(refuses(a, dense("bc", {4, 5}), dense("ac", {2, 5}),
                      "mode 'b' has extent 3 in A but 4 in B"));
  EXPECT_TRUE(refuses(a, dense("bc", {3, 5}), dense("ac", {2, 6}),
                      "mode 'c' has extent 5 in B but 6 in D"));
  EXPECT_TRUE(refuses(a, dense("b", {3}), dense("az", {2, 5}), "output mode 'z' is in no input"));
  EXPECT_TRUE(refuses(a, dense("b", {3, 1}), dense("a", {2}), "B has 2 modes but 1 labels"));
  EXPECT_TRUE(throws(kInvalid, "mode 'b' of C is not a mode of D",
                     [&] { const Contraction bad(a, a, a, dense("a", {2})); }));
}

TEST(Problem, RefusesAnOutputThatOverlapsItself) {
  const Operand a = dense("ab", {3, 3});
  EXPECT_TRUE(
      refuses(a, a, {{kF64, {3, 3}, {0, 1}}, a.labels}, "mode 'a' has extent 3 and stride 0"));
  EXPECT_TRUE(refuses(a, a, {{kF64, {3, 3}, {2, 1}}, a.labels}, "overlaps itself"));
  EXPECT_NO_THROW(Contraction(a, a, {{kF64, {3, 3}, {3, 4}}, a.labels}));
}

TEST(Problem, RefusesTypesThatHaveNoKernel) {
  const auto vector = [](DataType type) { return dense("a", {2}, type); };
  EXPECT_TRUE(refuses(vector(DataType::F32), vector(kF64), vector(kF64), "A of type f32",
                      Status::NotSupported));
  EXPECT_TRUE(refuses(vector(DataType::C128), vector(kF64), vector(kF64), "D of type f64",
                      Status::NotSupported));
}

TEST(Problem, RefusesSizesThatOverflow) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 40;
  EXPECT_TRUE(throws(kInvalid, "size overflow", [] { TensorDescriptor(kF64, {kHuge, kHuge}); }));
  EXPECT_TRUE(throws(kInvalid, "size overflow", [] { TensorDescriptor(kF64, {kHuge}, {kHuge}); }));
  EXPECT_TRUE(throws(kInvalid, "size overflow", [] { TensorDescriptor(kF64, {2}, {INT64_MIN}); }));
  EXPECT_TRUE(throws(kInvalid, "negative extent -1", [] { TensorDescriptor(kF64, {2, -1}); }));
  EXPECT_TRUE(throws(Status::NotSupported, "the limit is 64",
                     [] { TensorDescriptor(kF64, Integers(65, 1)); }));
  EXPECT_TRUE(refuses(dense("a", {kHuge}), dense("b", {kHuge}), dense("", {}), "size overflow"));
}

}  // namespace
}  // namespace einloom::test
