#include "cpu/micro_kernel.hpp"

#include <algorithm>
#include <limits>

namespace einloom::detail::cpu {
namespace {

// The sums fill the register file: Vectors x Columns of them, besides one column of A.
template <class Real, int VectorBytes, int Vectors, int Columns>
struct Tile {
  static constexpr int kLanes = VectorBytes / sizeof(Real);
  static constexpr int kRows = Vectors * kLanes;
  static constexpr int kColumns = Columns;

  [[gnu::always_inline]] static inline void multiply(std::int64_t depth, const Real* a,
                                                     const Real* b, Real* sums) {
    // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias
    typedef Real Vector __attribute__((vector_size(VectorBytes), aligned(sizeof(Real)), may_alias));
    auto* tile = reinterpret_cast<Vector*>(sums);
    Vector held[Columns * Vectors];
#pragma GCC unroll 32
    for (int i = 0; i < Columns * Vectors; ++i) {
      held[i] = tile[i];
    }
    for (std::int64_t k = 0; k < depth; ++k, a += kRows, b += Columns) {
      const auto* column = reinterpret_cast<const Vector*>(a);
#pragma GCC unroll 32
      for (int i = 0; i < Columns * Vectors; ++i) {
        held[i] += column[i % Vectors] * b[i / Vectors];
      }
    }
#pragma GCC unroll 32
    for (int i = 0; i < Columns * Vectors; ++i) {
      tile[i] = held[i];
    }
  }
};

#if defined(__x86_64__)

template <class Real>
struct Avx512 : Tile<Real, 64, 3, 8> {
  [[gnu::target("avx512f,fma")]] static void run(std::int64_t depth, const Real* a, const Real* b,
                                                 Real* sums) {
    Avx512::multiply(depth, a, b, sums);
  }
};

template <class Real>
struct Avx2 : Tile<Real, 32, 2, 6> {
  [[gnu::target("avx2,fma")]] static void run(std::int64_t depth, const Real* a, const Real* b,
                                              Real* sums) {
    Avx2::multiply(depth, a, b, sums);
  }
};

#endif

#if defined(__aarch64__)
constexpr const char* kBaselineName = "neon";
constexpr int kBaselineVectors = 4;
#else
constexpr const char* kBaselineName = "portable";
constexpr int kBaselineVectors = 2;
#endif

template <class Real>
struct Baseline : Tile<Real, 16, kBaselineVectors, 4> {
  static void run(std::int64_t depth, const Real* a, const Real* b, Real* sums) {
    Baseline::multiply(depth, a, b, sums);
  }
};

// The compiler decides this, so it is tried. (1 + e)(1 - e) - 1 is 0 unless it is fused.
template <class Real>
bool fuses(const MicroKernel<Real>& kernel) {
  constexpr Real kStep = std::numeric_limits<Real>::epsilon();
  const std::vector<Real> a(kernel.rows, 1 + kStep);
  const std::vector<Real> b(kernel.columns, 1 - kStep);
  std::vector<Real> sums(a.size() * b.size(), -1);
  kernel.multiply(1, a.data(), b.data(), sums.data());
  return std::count(sums.begin(), sums.end(), 0) == 0;
}

template <template <class> class Kernel>
InstructionSet make_set(const char* name) {
  const MicroKernel<float> f32{Kernel<float>::kRows, Kernel<float>::kColumns, Kernel<float>::run};
  const MicroKernel<double> f64{Kernel<double>::kRows, Kernel<double>::kColumns,
                                Kernel<double>::run};
  return {name, f32, f64, fuses(f32) && fuses(f64)};
}

}  // namespace

const std::vector<InstructionSet>& instruction_sets() {
  static const std::vector<InstructionSet> available = [] {
    std::vector<InstructionSet> sets;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) {
      sets.push_back(make_set<Avx512>("avx512"));
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      sets.push_back(make_set<Avx2>("avx2"));
    }
#endif
    sets.push_back(make_set<Baseline>(kBaselineName));
    return sets;
  }();
  return available;
}

}  // namespace einloom::detail::cpu
