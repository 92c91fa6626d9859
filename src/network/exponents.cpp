#include "network/exponents.hpp"

#include <cmath>
#include <numeric>

#include "einloom/reduction.hpp"
#include "problem/types.hpp"

namespace einloom::detail::network {
namespace {

// Of a value that is all zeros, so that it never sets the scale of a sum.
constexpr int64_t kExponentOfZero = -(int64_t{1} << 50);

// An intermediate this near to 1 is left as it is, which saves a pass.
constexpr int kToleratedExponent = 8;

// A complex tensor as real numbers.
Operand as_real(const Operand& operand) {
  const TensorDescriptor& tensor = operand.tensor;
  std::vector<int64_t> extents = tensor.extents();
  std::vector<int64_t> strides = tensor.strides();
  if (is_complex(tensor.type())) {
    for (int64_t& stride : strides) {
      stride *= 2;
    }
    extents.push_back(2);
    strides.push_back(1);
  }
  Labels labels(extents.size());
  std::iota(labels.begin(), labels.end(), 0);
  return {{make_type(false, is_double(tensor.type())), extents, strides}, labels};
}

}  // namespace

Exponents::Exponents(const NetworkState& state, void* output, Stream stream)
    : state_(state),
      output_(output),
      stream_(stream),
      largest_(state.context, sizeof(double)),
      exponents_(state.schedule.values.size()) {
  of_output() = kExponentOfZero;
}

int64_t Exponents::sum_of_operands(const Step& step) const {
  return std::max(exponents_[step.a] + (step.b ? exponents_[*step.b] : 0), kExponentOfZero);
}

void Exponents::strip(const Step& step, void* result, std::uint64_t portion) {
  exponents_[step.d] =
      sum_of_operands(step) +
      normalize(state_.operand(step.d, state_.extents_in(portion)), result, kToleratedExponent);
}

double Exponents::factor_for_output(const Step& step) {
  const int64_t own = sum_of_operands(step);
  if (own > of_output()) {
    if (of_output() != kExponentOfZero) {
      scale(as_real(state_.whole_output()), output_, of_output() - own);
    }
    of_output() = own;
  }
  return std::ldexp(1.0, static_cast<int>(std::max<int64_t>(own - of_output(), -2000)));
}

int64_t Exponents::finish() {
  const int64_t exponent = of_output() + normalize(state_.whole_output(), output_, 0);
  return exponent < kExponentOfZero / 2 ? 0 : exponent;
}

int64_t Exponents::normalize(const Operand& operand, void* data, int tolerance) const {
  const Operand real = as_real(operand);
  if (real.tensor.element_count() == 0) {
    return kExponentOfZero;
  }
  Operand magnitudes = real;
  magnitudes.op = Operator::Abs;
  const Plan plan(state_.context, Reduction(magnitudes, {{DataType::F64, {}}, {}}, Operator::Max));
  const Buffer scratch(state_.context, plan.required_workspace());
  plan.reduce(1, data, 0, nullptr, largest_.data(), {scratch.data(), scratch.size()}, stream_);
  state_.context.synchronize(stream_);
  double largest = 0;
  largest_.copy_to_host(&largest, sizeof(largest));
  if (largest == 0) {
    return kExponentOfZero;
  }
  const int exponent = std::isfinite(largest) ? std::ilogb(largest) + 1 : 0;
  if (std::abs(exponent) <= tolerance) {
    return 0;
  }
  scale(real, data, -exponent);
  return exponent;
}

// In factors that the type holds. Beyond its range, any lower exponent gives zeros too.
void Exponents::scale(const Operand& operand, void* data, int64_t exponent) const {
  const int64_t most = is_double(operand.tensor.type()) ? 1000 : 120;
  const Plan plan(state_.context, Permutation(operand, operand));
  for (exponent = std::max(exponent, -3 * most); exponent != 0;) {
    const int64_t now = std::clamp(exponent, -most, most);
    plan.permute(std::ldexp(1.0, static_cast<int>(now)), data, data, stream_);
    exponent -= now;
  }
}

}  // namespace einloom::detail::network
