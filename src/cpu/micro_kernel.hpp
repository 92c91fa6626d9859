// The innermost loop of the CPU back end, chosen for the processor at run time.
#pragma once

#include <cstdint>
#include <vector>

namespace einloom::detail::cpu {

// Adds a product of two packed panels to a tile of sums, in ascending k:
// sums[j * rows + i] += a[k * rows + i] * b[k * columns + j]
template <class Real>
struct MicroKernel {
  int rows;
  int columns;
  void (*multiply)(std::int64_t depth, const Real* a, const Real* b, Real* sums);
};

struct InstructionSet {
  const char* name;
  MicroKernel<float> f32;
  MicroKernel<double> f64;
  bool fuses;  // each multiply-add rounds once

  template <class Real>
  const MicroKernel<Real>& kernel() const {
    if constexpr (sizeof(Real) == sizeof(float)) {
      return f32;
    } else {
      return f64;
    }
  }
};

// Those that this processor has, the fastest first.
const std::vector<InstructionSet>& instruction_sets();

}  // namespace einloom::detail::cpu
