// An independent long double loop for every operation, with an error bound for each element.
#include <algorithm>
#include <cmath>
#include <limits>

#include "support/test_case.hpp"

namespace einloom::test {
namespace {

using Real = long double;
using Offsets = std::array<std::int64_t, 4>;

struct Range {
  std::int64_t extent;
  std::int64_t start_in_d = 0;
};

using Ranges = std::map<std::int32_t, Range>;

struct Bounded {
  Exact value;
  Real error = 0;
};

// Twice the unit roundoff.
Real epsilon_of(DataType type) {
  if (size_of(type) == 2) {
    return type == DataType::F16 ? 0x1p-10L : 0x1p-7L;
  }
  return detail::is_double(type) ? 0x1p-52L : 0x1p-23L;
}

Real size_bound(Exact value) { return std::abs(value.real()) + std::abs(value.imag()); }

// The offsets in A, B, C and D of every combination of these labels' indices.
std::vector<Offsets> combinations(const TestCase& tested, const Ranges& labels) {
  const std::array<const Operand*, 4> operands = {&tested.a.operand, &tested.b.operand,
                                                  &tested.c.operand, &tested.d.operand};
  std::vector<Offsets> all = {Offsets{}};
  for (const auto& [label, range] : labels) {
    std::vector<Offsets> extended;
    for (std::int64_t index = 0; index < range.extent; ++index) {
      Offsets step{};
      for (std::size_t t = 0; t < operands.size(); ++t) {
        for (std::size_t i = 0; i < operands[t]->labels.size(); ++i) {
          if (operands[t]->labels[i] == label) {
            step[t] +=
                offset_along(operands[t]->tensor, i, index + (t == 3 ? range.start_in_d : 0));
          }
        }
      }
      for (const Offsets& at : all) {
        extended.push_back({at[0] + step[0], at[1] + step[1], at[2] + step[2], at[3] + step[3]});
      }
    }
    all = std::move(extended);
  }
  return all;
}

Real apply(Operator op, Real x) {
  using O = Operator;
  static const std::map<O, Real (*)(Real)> kFunctions = {
      {O::Sqrt, sqrtl},
      {O::Tanh, tanhl},
      {O::Exp, expl},
      {O::Log, logl},
      {O::Abs, fabsl},
      {O::Sin, sinl},
      {O::Cos, cosl},
      {O::Tan, tanl},
      {O::Sinh, sinhl},
      {O::Cosh, coshl},
      {O::Asin, asinl},
      {O::Acos, acosl},
      {O::Atan, atanl},
      {O::Asinh, asinhl},
      {O::Acosh, acoshl},
      {O::Atanh, atanhl},
      {O::Ceil, ceill},
      {O::Floor, floorl},
      {O::Relu, [](Real v) { return v < 0 ? 0 : v; }},
      {O::Reciprocal, [](Real v) { return 1 / v; }},
      {O::Sigmoid, [](Real v) { return 1 / (1 + expl(-v)); }},
      {O::Mish, [](Real v) { return v * tanhl(log1pl(expl(v))); }},
      {O::Swish, [](Real v) { return v / (1 + expl(-v)); }},
      {O::SoftPlus, [](Real v) { return v > 100 ? v : log1pl(expl(v)); }},
      {O::SoftSign, [](Real v) { return v / (fabsl(v) + 1); }}};
  return kFunctions.at(op)(x);
}

// An input's values after its operator, by offset.
class Decoded {
 public:
  Decoded(const TestTensor& tensor, Real epsilon)
      : origin_(static_cast<std::int64_t>(tensor.origin / size_of(tensor.type()))),
        values_(tensor.storage.size() / size_of(tensor.type())) {
    const Operator op = tensor.operand.op;
    const bool exact =
        op == Operator::Identity || op == Operator::Conjugate || op == Operator::Negate;
    // CUDA's functions are within 4 ulp, and the composite ones chain up to three.
    relative_error_ = exact ? 0 : 8 * epsilon;
    for (const std::int64_t offset : tensor.offsets()) {
      Exact value = tensor.get(offset);
      if (!exact) {
        value = apply(op, value.real());
      } else if (op != Operator::Identity) {
        value = op == Operator::Negate ? -value : std::conj(value);
      }
      values_[origin_ + offset] = value;
    }
  }

  Exact operator[](std::int64_t offset) const { return values_[origin_ + offset]; }
  Bounded bounded(std::int64_t offset) const {
    return {(*this)[offset], relative_error_ * size_bound((*this)[offset])};
  }

 private:
  std::int64_t origin_;
  std::vector<Exact> values_;
  Real relative_error_;
};

class Reference {
 public:
  Reference(const TestCase& tested, const Ranges& summed)
      : tested_(tested),
        epsilon_(arithmetic_epsilon(tested)),
        partial_rounding_(rounding_of_partial_blocks(tested)),
        input_rounding_(rounding_of_inputs(tested)),
        a_(tested.a, epsilon_),
        b_(tested.b, epsilon_),
        c_(tested.c, epsilon_),
        terms_(combinations(tested, summed)) {}

  Bounded at(const Offsets& at) const {
    const auto term = [&](Scalar factor, const Bounded& value) {
      return factor == 0.0 ? Bounded{} : combine(Operator::Multiply, value, {Exact(factor)});
    };
    Bounded addend = term(tested_.beta, c_.bounded(at[2]));
    addend.error += partial_rounding_ * size_bound(addend.value);
    switch (tested_.form) {
      case Form::Contraction:
        return combine(Operator::Add, term(tested_.alpha, contracted(at)), addend);
      case Form::Reduction:
        return combine(Operator::Add, term(tested_.alpha, reduced(at)), addend);
      default:
        const Bounded pair = combine(tested_.with_b, term(tested_.alpha, a_.bounded(at[0])),
                                     term(tested_.b_factor, b_.bounded(at[1])));
        return combine(tested_.with_c, pair, addend);
    }
  }

 private:
  // Arithmetic is in FP32 at least, and in FP64 if some tensor is.
  static Real arithmetic_epsilon(const TestCase& tested) {
    const bool wide = detail::is_double(tested.a.type()) || detail::is_double(tested.d.type());
    return epsilon_of(wide ? DataType::F64 : DataType::F32);
  }

  Bounded combine(Operator op, const Bounded& left, const Bounded& right) const {
    const Real left_size = size_bound(left.value);
    const Real right_size = size_bound(right.value);
    if (op == Operator::Add) {
      return {left.value + right.value,
              left.error + right.error + epsilon_ * (left_size + right_size)};
    }
    if (op == Operator::Multiply) {
      const bool real = left.value.imag() == 0 && right.value.imag() == 0;
      return {real ? left.value.real() * right.value.real() : left.value * right.value,
              left_size * right.error + (right_size + right.error) * left.error +
                  epsilon_ * left_size * right_size};
    }
    const Real x = left.value.real();
    const Real y = right.value.real();
    const Real extreme = op == Operator::Max ? std::max(x, y) : std::min(x, y);
    const auto error_of = [](const Bounded& part) {
      return std::isfinite(part.value.real()) ? part.error : 0;
    };
    return {std::isnan(x) || std::isnan(y) ? std::numeric_limits<Real>::quiet_NaN() : extreme,
            std::max(error_of(left), error_of(right))};
  }

  // Epsilon covers both the truncation in tensor cores and the two roundings per term of a complex
  // sum.
  Bounded contracted(const Offsets& at) const {
    Exact sum = 0;
    Real magnitude = 0;
    for (const Offsets& term : terms_) {
      const Exact x = a_[at[0] + term[0]];
      const Exact y = b_[at[1] + term[1]];
      sum += Exact(x.real() * y.real() - x.imag() * y.imag(),
                   x.real() * y.imag() + x.imag() * y.real());
      magnitude += size_bound(x) * size_bound(y);
    }
    return {sum, magnitude * (epsilon_ * static_cast<Real>(terms_.size() + 2) + partial_rounding_ +
                              input_rounding_)};
  }

  Bounded reduced(const Offsets& at) const {
    const Operator op = tested_.with_b;
    const auto count = static_cast<Real>(terms_.size());
    Bounded result{op == Operator::Add        ? 0
                   : op == Operator::Multiply ? 1
                   : op == Operator::Max      ? -kInfinity
                                              : kInfinity};
    Bounded magnitude;
    for (const Offsets& term : terms_) {
      const Bounded value = a_.bounded(at[0] + term[0]);
      result = combine(op, result, value);
      magnitude = {magnitude.value + size_bound(value.value), magnitude.error + value.error};
    }
    // These two bounds hold for any order of the terms.
    if (op == Operator::Add) {
      result.error =
          magnitude.error + magnitude.value.real() * (epsilon_ * count + partial_rounding_);
    } else if (op == Operator::Multiply) {
      result.error = 10 * epsilon_ * count * size_bound(result.value);
    }
    return result;
  }

  static Real rounding_of_inputs(const TestCase& tested) {
    const MathMode mode = tested.math.math_mode();
    return mode == MathMode::TensorOp || mode == MathMode::Tf32TensorOp ? 0x1.01p-10L : 0;
  }

  // A sum over partial channel blocks passes through D up to three more times.
  static Real rounding_of_partial_blocks(const TestCase& tested) {
    const Labels& kept = tested.d.operand.labels;
    const auto is_summed_partial = [&](const Operand& input) {
      const std::optional<ChannelBlock>& block = input.tensor.block();
      return block && input.tensor.extents()[block->mode] % block->size != 0 &&
             std::find(kept.begin(), kept.end(), input.labels[block->mode]) == kept.end();
    };
    return is_summed_partial(tested.a.operand) || is_summed_partial(tested.b.operand)
               ? 2 * epsilon_of(tested.d.type())
               : 0;
  }

  const TestCase& tested_;
  Real epsilon_;
  Real partial_rounding_;
  Real input_rounding_;
  Decoded a_;
  Decoded b_;
  Decoded c_;
  std::vector<Offsets> terms_;
};

bool is_within(const Bounded& expected, Exact actual, DataType type) {
  const Real size = size_bound(expected.value);
  if (!std::isfinite(size)) {
    // How Inf and NaN spread over the parts of a complex number is not defined.
    return detail::is_complex(type)
               ? !std::isfinite(size_bound(actual))
               : (std::isnan(size) ? std::isnan(actual.real()) : actual == expected.value);
  }
  const bool half = type == DataType::F16;
  if (size + expected.error > (half ? 65504 : (detail::is_double(type) ? 0x1p1023L : 0x1p127L)) &&
      std::isinf(size_bound(actual))) {
    return true;
  }
  const Real underflow = half ? 0x1p-25L : 0;
  return size_bound(actual - expected.value) <=
         expected.error + epsilon_of(type) / 2 * (size + expected.error) + underflow;
}

}  // namespace

testing::AssertionResult matches_reference(const TestCase& tested, const TestTensor& result) {
  Ranges free;
  Ranges summed;
  for (const TestTensor* tensor : {&tested.d, &tested.a, &tested.b}) {
    for (std::size_t i = 0; i < tensor->operand.labels.size(); ++i) {
      const std::int32_t label = tensor->operand.labels[i];
      const auto side = [&](const Integers& padding) {
        return tensor != &tested.d || padding.empty() ? 0 : padding[i];
      };
      const std::int64_t left = side(tested.padding.left);
      const Range range{tensor->operand.tensor.extents()[i] - left - side(tested.padding.right),
                        left};
      (tensor == &tested.d || free.contains(label) ? free : summed).try_emplace(label, range);
    }
  }
  // What D should be outside the computed elements, which are copied in once they are checked.
  TestTensor rest = tested.d;
  for (const std::int64_t offset : rest.spare_offsets()) {
    rest.set(offset, 0);
  }
  if (tested.form == Form::Permutation) {
    rest.assign({Exact(tested.padding.value)});
  }
  const Reference reference(tested, summed);
  const std::size_t bytes = size_of(result.type());
  for (const Offsets& at : combinations(tested, free)) {
    const Bounded expected = reference.at(at);
    if (!is_within(expected, result.get(at[3]), result.type())) {
      return testing::AssertionFailure()
             << "offset " << at[3] << " is " << result.get(at[3]) << ", not " << expected.value
             << " within " << expected.error << '\n'
             << tested.describe();
    }
    const std::size_t position = result.origin + at[3] * bytes;
    std::copy_n(&result.storage[position], bytes, &rest.storage[position]);
  }
  if (rest.storage != result.storage) {
    return testing::AssertionFailure() << "the padding or bytes outside D are wrong\n"
                                       << tested.describe();
  }
  return testing::AssertionSuccess();
}

}  // namespace einloom::test
