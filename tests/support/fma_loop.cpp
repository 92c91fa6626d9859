#include "support/fma_loop.hpp"

#include <cmath>

namespace einloom::test {
namespace {

using Extents = std::map<std::int32_t, std::int64_t>;

// The offsets of all combinations of the labels' indices, with the largest label fastest.
Integers offsets_of(const TestTensor& tensor, const Extents& labels) {
  Integers all = {0};
  for (const auto& [label, extent] : labels) {
    Integers extended;
    for (const std::int64_t start : all) {
      for (std::int64_t index = 0; index < extent; ++index) {
        std::int64_t offset = start;
        for (std::size_t i = 0; i < tensor.operand.labels.size(); ++i) {
          offset +=
              tensor.operand.labels[i] == label ? offset_along(tensor.operand.tensor, i, index) : 0;
        }
        extended.push_back(offset);
      }
    }
    all = std::move(extended);
  }
  return all;
}

template <class Real>
struct Number {
  Real re = 0;
  Real im = 0;
  bool is_complex = false;
};

template <class Real>
Number<Real> read(const TestTensor& tensor, std::int64_t offset) {
  const Exact value = tensor.get(offset);
  return {
      static_cast<Real>(value.real()),
      static_cast<Real>(tensor.operand.op == Operator::Conjugate ? -value.imag() : value.imag()),
      detail::is_complex(tensor.type())};
}

// By offset from the start of the storage, since the loop reads each many times.
template <class Real>
std::vector<Number<Real>> read_all(const TestTensor& tensor, std::int64_t origin) {
  std::vector<Number<Real>> all(tensor.storage.size() / size_of(tensor.type()));
  for (const std::int64_t offset : tensor.offsets()) {
    all[origin + offset] = read<Real>(tensor, offset);
  }
  return all;
}

template <class Real>
void add_product(const Number<Real>& a, const Number<Real>& b, Number<Real>& sum) {
  sum.re = std::fma(a.re, b.re, sum.re);
  sum.re = a.is_complex && b.is_complex ? std::fma(-a.im, b.im, sum.re) : sum.re;
  sum.im = b.is_complex ? std::fma(a.re, b.im, sum.im) : sum.im;
  sum.im = a.is_complex ? std::fma(a.im, b.re, sum.im) : sum.im;
}

template <class Real>
void run_loop(const TestCase& tested, const Extents& free, const Extents& summed, TestTensor& d) {
  const auto factor = [](Scalar value) {
    return Number<Real>{static_cast<Real>(value.real()), static_cast<Real>(value.imag()),
                        value.imag() != 0};
  };
  const std::array starts = {offsets_of(tested.a, free), offsets_of(tested.b, free),
                             offsets_of(tested.c, free), offsets_of(d, free)};
  const Integers a_terms = offsets_of(tested.a, summed);
  const Integers b_terms = offsets_of(tested.b, summed);
  const auto a_origin = static_cast<std::int64_t>(tested.a.origin / size_of(tested.a.type()));
  const auto b_origin = static_cast<std::int64_t>(tested.b.origin / size_of(tested.b.type()));
  const auto a = read_all<Real>(tested.a, a_origin);
  const auto b = read_all<Real>(tested.b, b_origin);
  for (std::size_t i = 0; i < starts[0].size(); ++i) {
    Number<Real> sum{0, 0, detail::is_complex(d.type())};
    for (std::size_t k = 0; k < a_terms.size() && tested.alpha != 0.0; ++k) {
      add_product(a[a_origin + starts[0][i] + a_terms[k]],
                  tested.form == Form::Contraction ? b[b_origin + starts[1][i] + b_terms[k]]
                                                   : Number<Real>{1},
                  sum);
    }
    Number<Real> result;
    add_product(sum, factor(tested.alpha), result);
    if (tested.beta != 0.0) {
      add_product(read<Real>(tested.c, starts[2][i]), factor(tested.beta), result);
    }
    d.set(starts[3][i], {result.re, result.im});
  }
}

}  // namespace

TestTensor by_fma_loop(const TestCase& tested) {
  Extents free;
  Extents summed;
  for (const TestTensor* tensor : {&tested.d, &tested.a, &tested.b}) {
    for (std::size_t i = 0; i < tensor->operand.labels.size(); ++i) {
      const std::int32_t label = tensor->operand.labels[i];
      (tensor == &tested.d || free.contains(label) ? free : summed)
          .try_emplace(label, tensor->operand.tensor.extents()[i]);
    }
  }
  TestTensor d = tested.d;
  for (const std::int64_t offset : d.spare_offsets()) {
    d.set(offset, 0);
  }
  (detail::is_double(d.type()) ? run_loop<double> : run_loop<float>)(tested, free, summed, d);
  return d;
}

}  // namespace einloom::test
