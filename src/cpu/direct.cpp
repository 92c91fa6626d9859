#include <algorithm>
#include <array>

#include "cpu/contraction.hpp"
#include "cpu/elements.hpp"
#include "cpu/offsets.hpp"

namespace einloom::detail::cpu {
namespace {

using Table = std::array<int64_t, kBlock>;

template <class T>
auto factor_of(T value, bool conjugate, auto precision) {
  const auto wide = widen<decltype(precision)>(value, conjugate);
  if constexpr (kIsComplex<T>) {
    return wide;
  } else {
    return wide.real();
  }
}

// std::complex's product checks for NaN, which is slow and unlike the other kernels.
template <class A, class B>
auto multiply(A a, B b) {
  if constexpr (kIsComplex<A> && kIsComplex<B>) {
    return A{a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

template <class A, class B, class D, bool Chained>
void sum_block(const Problem& problem, const LoopOrder& order, const Call& call, int64_t first,
               int64_t count) {
  using Writer = OutputWriter<D>;
  using Value = typename Writer::Value;
  constexpr typename Writer::Real kPrecision{};
  PerTensor<Table> outputs;
  for (const Tensor tensor : kTensors) {
    fill_offsets(order.outputs, tensor, first, count, outputs[tensor].data());
  }
  const auto* a = reinterpret_cast<const A*>(call.origin(problem, kA));
  const B one(1.0F);
  const auto* b = call.touches(kB) ? reinterpret_cast<const B*>(call.origin(problem, kB)) : &one;
  const bool conjugate_a = problem.tensors[kA].conjugate();
  const bool conjugate_b = problem.tensors[kB].conjugate();
  const int64_t length = call.touches(kA) ? total_extent(order.depth) : 0;
  std::array<Value, kBlock> sums{};
  Table depth_a;
  Table depth_b;
  for (int64_t start = 0; start < length; start += kBlock) {
    const int64_t depth = std::min(kBlock, length - start);
    fill_offsets(order.depth, kA, start, depth, depth_a.data());
    fill_offsets(order.depth, kB, start, depth, depth_b.data());
    // Unless they are chained, a block's terms are added up first, which errs less.
    const auto add_terms = [&]<std::size_t Count>(int64_t i, std::array<Value, Count> partial) {
      if constexpr (Chained) {
        std::copy_n(&sums[i], Count, partial.begin());
      }
      for (int64_t k = 0; k < depth; ++k) {
        for (std::size_t j = 0; j < Count; ++j) {
          const auto x = factor_of(a[outputs[kA][i + j] + depth_a[k]], conjugate_a, kPrecision);
          const auto y = factor_of(b[outputs[kB][i + j] + depth_b[k]], conjugate_b, kPrecision);
          partial[j] = Chained ? multiply_add(x, y, partial[j]) : partial[j] + multiply(x, y);
        }
      }
      for (std::size_t j = 0; j < Count; ++j) {
        sums[i + j] = Chained ? partial[j] : sums[i + j] + partial[j];
      }
    };
    // Four outputs at a time, since one sum's additions cannot overlap.
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
      add_terms(i, std::array<Value, 4>{});
    }
    for (; i < count; ++i) {
      add_terms(i, std::array<Value, 1>{});
    }
  }
  const Writer writer(problem, call);
  for (int64_t i = 0; i < count; ++i) {
    writer.write(sums[i], outputs[kC][i], outputs[kD][i]);
  }
}

template <class T>
constexpr DataType kTypeOf = std::is_same_v<T, Float16> ? DataType::F16
                             : std::is_same_v<T, BFloat16>
                                 ? DataType::BF16
                                 : make_type(kIsComplex<T>,
                                             sizeof(SumPrecision<T>) == sizeof(double));

}  // namespace

void run_direct(const Problem& problem, const LoopOrder& order, const Call& call) {
  decltype(&sum_block<float, float, float, false>) function = nullptr;
  const DataType a_type = problem.type(kA);
  const DataType one_type = is_complex(a_type) ? make_type(false, is_double(a_type)) : a_type;
  with_element_type(a_type, [&]<class A>(A) {
    with_element_type(problem.tensors[kB].present ? problem.type(kB) : one_type, [&]<class B>(B) {
      with_element_type(problem.type(kD), [&]<class D>(D) {
        if constexpr (can_contract(kTypeOf<A>, kTypeOf<B>, kTypeOf<D>)) {
          function =
              problem.formula.is_chained ? sum_block<A, B, D, true> : sum_block<A, B, D, false>;
        }
      });
    });
  });
  const int64_t count = total_extent(order.outputs);
  const int64_t length = total_extent(order.depth);
  // Long sums get short blocks, so that few outputs still spread over the threads.
  const int64_t block = length >= kBlock && count < 64 * kBlock ? 16 : kBlock;
#pragma omp parallel for schedule(static) if (count > block && count * length >= kLeastParallelWork)
  for (int64_t first = 0; first < count; first += block) {
    function(problem, order, call, first, std::min(block, count - first));
  }
}

}  // namespace einloom::detail::cpu
