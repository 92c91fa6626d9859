// The output of bench/fit.cpp, from sweeps on an H100 (built-in) and an H200 (JIT). Other
// architectures use the same figures.
#include "planner/cost_model.hpp"

namespace einloom::detail {

const Costs& fitted_costs(bool jit) {
  static constexpr Costs kBuiltin = {
      1.01,  0.00655,  0.0125, 0.00114, 0.161, 23.1,  0.00834, 0.522, 14.5,  0.023, 0.994,
      1.06,  0.0382,   2.19,   4.56,    1.11,  9.58,  0.424,   65.7,  114,   249,   0.67,
      0.757, 0.000407, 2080,   116,     39.3,  9.27,  0.00719, 1.05,  819,   1290,  39.1,
      6.97,  695,      1270,   579,     0.93,  19800, 6300,    1.04,  0.546, 0.616};
  static constexpr Costs kJit = {
      1.09,  0.00283, 0.00565, 0.00153, 0.403, 38.9,  0.0287, 0.816, 21.4, 0.0137, 0.781,
      0.954, 0.0102,  6.69,    1.75,    0.967, 56.5,  0.906,  1.2,   205,  20.3,   0.612,
      0.616, 0.00149, 131,     28.9,    9,     4.5,   0.0246, 0.235, 3430, 36.9,   57.7,
      5.24,  1610,    160,     812,     8.92,  10700, 7420,   1.64,  1.29, 0.314};
  return jit ? kJit : kBuiltin;
}

}  // namespace einloom::detail
