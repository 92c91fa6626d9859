#include "cpu/tiny.hpp"

#include "cpu/elements.hpp"
#include "cpu/offsets.hpp"
#include "cpu/vectors.hpp"

namespace einloom::detail::cpu {
namespace {

// Beyond these, vectors repay their set-up.
constexpr int64_t kMostTinyOutputs = 128;
constexpr int64_t kMostTinyTerms = 128;
constexpr int64_t kMostTinyProducts = 1024;

}  // namespace

bool Tiny::suits(const Problem& problem) {
  const Formula& formula = problem.formula;
  const DataType type = problem.type(kD);
  const auto is_plain = [&](const TensorInfo& tensor) {
    return !tensor.present || (tensor.type == type && tensor.op == Operator::Identity);
  };
  const int64_t terms = total_extent(problem.k);
  // Reductions are summed in FP64, whatever their type.
  const bool is_sum =
      formula.kind == Kind::Reduction && formula.with_b == Operator::Add && is_double(type);
  return (formula.kind == Kind::Contraction || is_sum) && !formula.is_chained && !is_16_bit(type) &&
         std::ranges::all_of(problem.tensors, is_plain) && terms <= kMostTinyTerms &&
         problem.output_count() <= std::min(kMostTinyOutputs, kMostTinyProducts / terms);
}

Tiny::Tiny(const Problem& problem)
    : problem_(problem),
      outputs_(problem.output_count()),
      terms_(total_extent(problem.k)),
      offsets_(kTensorCount * outputs_ + 2 * terms_) {
  const Modes modes = problem.output_modes();
  int64_t* next = offsets_.data();
  for (const Tensor tensor : kTensors) {
    fill_offsets(modes, tensor, {0, outputs_}, std::exchange(next, next + outputs_));
  }
  for (const Tensor input : {kA, kB}) {
    fill_offsets(problem.k, input, {0, terms_}, std::exchange(next, next + terms_));
  }
}

template <class T>
void Tiny::run_as(const Call& call) const {
  const auto* a = reinterpret_cast<const T*>(call.origin(problem_, kA));
  const auto* b = reinterpret_cast<const T*>(call.origin(problem_, kB));
  const int64_t terms = a != nullptr ? terms_ : 0;
  const OutputWriter<T> writer(problem_, call);
  // Four outputs at a time, since one sum's additions cannot overlap.
  in_fours(outputs_, [&](int64_t first, auto count) {
    const auto at = [&](Tensor tensor) {
      return [offsets = of_outputs(tensor) + first](int64_t i) { return offsets[i]; };
    };
    std::array<T, count> sums{};
    for (int64_t k = 0; k < terms; ++k) {
      for (int i = 0; i < count; ++i) {
        const T left = a[at(kA)(i) + of_terms(kA)[k]];
        sums[i] += b != nullptr ? multiply(left, b[at(kB)(i) + of_terms(kB)[k]]) : left;
      }
    }
    writer.write_each(
        count, [&](int64_t i) { return sums[i]; }, at(kC), at(kD));
  });
}

void Tiny::run(const Call& call) const {
  with_element_type(problem_.type(kD), [&]<class T>(T) {
    if constexpr (sizeof(T) > 2) {
      run_as<T>(call);
    }
  });
}

std::string Tiny::arithmetic() const {
  return std::string(is_double(problem_.type(kD)) ? "fp64" : "fp32") +
         (problem_.formula.kind == Kind::Contraction ? " multiply-adds" : "");
}

}  // namespace einloom::detail::cpu
