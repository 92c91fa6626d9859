#include <algorithm>
#include <array>

#include "cpu/contraction.hpp"
#include "cpu/elements.hpp"
#include "cpu/vectors.hpp"
#include "support/interruption.hpp"

namespace einloom::detail::cpu {
namespace {

constexpr int64_t kMostOutputs = 1024;

template <class T>
auto factor_of(T value, bool conjugate, auto precision) {
  const auto wide = widen<decltype(precision)>(value, conjugate);
  if constexpr (kIsComplex<T>) {
    return wide;
  } else {
    return wide.real();
  }
}

// The offsets of some outputs, or terms, in both inputs.
struct Offsets {
  Span span;
  const int64_t* a;
  const int64_t* b;
};

// Calls function(step of A, step of B) with constants, if the mode allows vectors.
template <class Function>
bool with_unit_steps(const Mode& mode, Function function) {
  const std::pair steps(mode.stride[kA], mode.stride[kB]);
  if (mode.extent < 8) {
    return false;
  }
  if (steps == std::pair<int64_t, int64_t>(1, 1)) {
    function(std::true_type(), std::true_type());
  } else if (steps == std::pair<int64_t, int64_t>(1, 0)) {
    function(std::true_type(), std::false_type());
  } else if (steps == std::pair<int64_t, int64_t>(0, 1)) {
    function(std::false_type(), std::true_type());
  } else {
    return false;
  }
  return true;
}

// Calls function(first, count) for the pieces of a span that lie within the axis' fastest mode.
template <class Function>
void for_each_run(const Axis& axis, Span span, Function function) {
  for (int64_t first = 0; first < span.count;) {
    const int64_t count = std::min(span.count - first, axis.run_at(span.first + first));
    function(first, count);
    first += count;
  }
}

template <class A, class B, class D, bool Chained>
class DirectRun {
 public:
  static void run(const Problem& problem, const DirectOrder& order, const Call& call) {
    const DirectRun loops(problem, order, call);
    const Span outputs = {0, order.outputs.extent()};
    const Span terms = {0, call.touches(kA) ? order.depth.extent() : 0};
    // Long sums get short blocks, so that few outputs still spread over the threads.
    const int64_t size = order.along_depth && terms.count >= kBlock ? 16 : kMostOutputs;
    const int64_t blocks = ceil_div(outputs.count, size);
    const bool parallel = outputs.count >= kLeastParallelWork / std::max<int64_t>(terms.count, 1);
    const int64_t part = part_length(problem);
    const int64_t parts = blocks >= 64 ? 1 : ceil_div(terms.count, part);
    if (parts <= 1) {
#pragma omp parallel for schedule(static) if (parallel && blocks > 1)
      for (int64_t block = 0; block < blocks; ++block) {
        if (Sums sums; loops.sum(piece_of(outputs, size, block), terms, sums)) {
          loops.write(piece_of(outputs, size, block), sums);
        }
      }
      loops.interruption_.rethrow();
      return;
    }
    Sums totals;
#pragma omp parallel for schedule(dynamic) ordered if (parallel)
    for (int64_t index = 0; index < blocks * parts; ++index) {
      const Span own = piece_of(outputs, size, index / parts);
      Sums sums;
      loops.sum(own, piece_of(terms, part, index % parts), sums);
#pragma omp ordered
      if (!loops.interruption_.is_requested()) {
        for (int64_t i = 0; i < own.count; ++i) {
          totals[i] = index % parts == 0 ? sums[i] : totals[i] + sums[i];
        }
        if (index % parts == parts - 1) {
          loops.write(own, totals);
        }
      }
    }
    loops.interruption_.rethrow();
  }

 private:
  using Value = typename OutputWriter<D>::Value;
  using Sums = std::array<Value, kMostOutputs>;
  static constexpr typename OutputWriter<D>::Real kPrecision{};
  static constexpr bool kHasVectors =
      !Chained && std::is_floating_point_v<D> && std::is_same_v<A, D> && std::is_same_v<B, D>;

  DirectRun(const Problem& problem, const DirectOrder& order, const Call& call)
      : problem_(problem),
        order_(order),
        call_(call),
        a_(reinterpret_cast<const A*>(call.origin(problem, kA))),
        b_(call.touches(kB) ? reinterpret_cast<const B*>(call.origin(problem, kB)) : &one_) {}

  // False if it is interrupted.
  bool sum(Span outputs, Span terms, Sums& sums) const {
    if (interruption_.is_requested()) {
      return false;
    }
    std::array<std::array<int64_t, kMostOutputs>, 2> own;
    std::array<std::array<int64_t, kBlock>, 2> depth;
    std::fill_n(sums.begin(), outputs.count, Value{});
    for (const Tensor input : {kA, kB}) {
      order_.outputs.fill(input, outputs, own[input].data());
    }
    // Along the outputs, the cache lines of all these terms are in use at once.
    const int64_t step = order_.along_depth || outputs.count < kBlock ? kBlock : 16;
    for (int64_t block = 0; block * step < terms.count; ++block) {
      if (interruption_.is_requested_at(block)) {
        return false;
      }
      const Span some = piece_of(terms, step, block);
      for (const Tensor input : {kA, kB}) {
        order_.depth.fill(input, some, depth[input].data());
      }
      add({outputs, own[kA].data(), own[kB].data()}, {some, depth[kA].data(), depth[kB].data()},
          sums.data());
    }
    return true;
  }

  void add(const Offsets& outputs, const Offsets& terms, Value* sums) const {
    if constexpr (kHasVectors) {
      const Axis& axis = order_.along_depth ? order_.depth : order_.outputs;
      const bool done = with_unit_steps(axis.inner(), [&]<class StepsA, class StepsB>(StepsA,
                                                                                      StepsB) {
        for_each_run(
            axis, (order_.along_depth ? terms : outputs).span, [&](int64_t first, int64_t count) {
              if (order_.along_depth) {
                add_dots<StepsA::value, StepsB::value>(a_ + terms.a[first], b_ + terms.b[first],
                                                       count, outputs, sums);
              } else {
                add_lines<StepsA::value, StepsB::value>(
                    a_ + outputs.a[first], b_ + outputs.b[first], count, terms, sums + first);
              }
            });
      });
      if (done) {
        return;
      }
    }
    add_elements(outputs, terms, sums);
  }

  // Adds a run of terms to each output.
  template <bool StepsA, bool StepsB>
  static void add_dots(const D* a, const D* b, int64_t length, const Offsets& outputs, D* sums) {
    const auto vector = [](const D* line, int64_t k, bool steps) {
      return steps ? load_vector<D>(line + k) : *line - Vector<D>{};
    };
    const int64_t whole = length - length % (2 * kLanes<D>);
    in_fours(outputs.span.count, [&](int64_t first, auto count) {
      Vector<D> partial[count][2] = {};
      for (int64_t k = 0; k < whole; k += 2 * kLanes<D>) {
        for (int i = 0; i < 2 * count; ++i) {
          partial[i / 2][i % 2] +=
              vector(a + outputs.a[first + i / 2], k + i % 2 * kLanes<D>, StepsA) *
              vector(b + outputs.b[first + i / 2], k + i % 2 * kLanes<D>, StepsB);
        }
      }
      for (int i = 0; i < count; ++i) {
        const Vector<D> both = partial[i][0] + partial[i][1];
        D sum = both[0];
        for (int lane = 1; lane < kLanes<D>; ++lane) {
          sum += both[lane];
        }
        for (int64_t k = whole; k < length; ++k) {
          sum += a[outputs.a[first + i] + k * StepsA] * b[outputs.b[first + i] + k * StepsB];
        }
        sums[first + i] += sum;
      }
    });
  }

  // Adds each term to a run of outputs.
  template <bool StepsA, bool StepsB>
  static void add_lines(const D* a, const D* b, int64_t length, const Offsets& terms,
                        D* __restrict sums) {
    in_fours(terms.span.count, [&](int64_t first, auto count) {
#pragma omp simd
      for (int64_t i = 0; i < length; ++i) {
        D sum = a[terms.a[first] + i * StepsA] * b[terms.b[first] + i * StepsB];
        for (int k = 1; k < count; ++k) {
          sum += a[terms.a[first + k] + i * StepsA] * b[terms.b[first + k] + i * StepsB];
        }
        sums[i] += sum;
      }
    });
  }

  // Four outputs at a time, since one sum's additions cannot overlap. Unless they are chained, the
  // terms are added up first, which errs less.
  void add_elements(const Offsets& outputs, const Offsets& terms, Value* sums) const {
    const bool conjugate_a = problem_.tensors[kA].conjugate();
    const bool conjugate_b = problem_.tensors[kB].conjugate();
    in_fours(outputs.span.count, [&](int64_t first, auto count) {
      std::array<Value, count> partial{};
      if constexpr (Chained) {
        std::copy_n(sums + first, count(), partial.begin());
      }
      for (int64_t k = 0; k < terms.span.count; ++k) {
        for (int i = 0; i < count; ++i) {
          const auto x = factor_of(a_[outputs.a[first + i] + terms.a[k]], conjugate_a, kPrecision);
          const auto y = factor_of(b_[outputs.b[first + i] + terms.b[k]], conjugate_b, kPrecision);
          partial[i] = Chained ? multiply_add(x, y, partial[i]) : partial[i] + multiply(x, y);
        }
      }
      for (int i = 0; i < count; ++i) {
        sums[first + i] = Chained ? partial[i] : sums[first + i] + partial[i];
      }
    });
  }

  void write(Span outputs, const Sums& sums) const {
    const OutputWriter<D> writer(problem_, call_);
    std::array<int64_t, kMostOutputs> in_c;
    std::array<int64_t, kMostOutputs> in_d;
    order_.outputs.fill(kD, outputs, in_d.data());
    if (call_.touches(kC)) {
      order_.outputs.fill(kC, outputs, in_c.data());
    }
    writer.write_each(
        outputs.count, [&](int64_t i) { return sums[i]; }, [&](int64_t i) { return in_c[i]; },
        [&](int64_t i) { return in_d[i]; });
  }

  const Problem& problem_;
  const DirectOrder& order_;
  const Call& call_;
  B one_{1.0F};
  const A* a_;
  const B* b_;
  mutable Interruption interruption_;
};

template <class T>
constexpr DataType kTypeOf = std::is_same_v<T, Float16> ? DataType::F16
                             : std::is_same_v<T, BFloat16>
                                 ? DataType::BF16
                                 : make_type(kIsComplex<T>,
                                             sizeof(SumPrecision<T>) == sizeof(double));

}  // namespace

void run_direct(const Problem& problem, const DirectOrder& order, const Call& call) {
  const DataType a_type = problem.type(kA);
  const DataType one_type = is_complex(a_type) ? make_type(false, is_double(a_type)) : a_type;
  with_element_type(a_type, [&]<class A>(A) {
    with_element_type(problem.tensors[kB].present ? problem.type(kB) : one_type, [&]<class B>(B) {
      with_element_type(problem.type(kD), [&]<class D>(D) {
        if constexpr (can_contract(kTypeOf<A>, kTypeOf<B>, kTypeOf<D>)) {
          (problem.formula.is_chained ? DirectRun<A, B, D, true>::run
                                      : DirectRun<A, B, D, false>::run)(problem, order, call);
        } else if constexpr (mixes_fp16_and_fp32(kTypeOf<A>, kTypeOf<B>, kTypeOf<D>)) {
          DirectRun<A, B, D, false>::run(problem, order, call);
        }
      });
    });
  });
}

}  // namespace einloom::detail::cpu
