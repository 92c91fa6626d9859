// The output of bench/fit.cpp, from sweeps on an H200. Other architectures use the same figures.
#include "planner/cost_model.hpp"

namespace einloom::detail {

const Costs& fitted_costs(bool jit) {
  static constexpr Costs kBuiltin = {
      1,     0.00805,  0.0117, 0.00112, 0.308, 25.2,  0.0097,  0.54,  15,    0.0103, 0.833,
      2.4,   0.0291,   1.58,   8.36,    1.07,  21.8,  0.386,   76.5,  106,   220,    0.748,
      0.673, 0.000426, 2140,   148,     29.4,  9.04,  0.00989, 0.571, 801,   1330,   53.4,
      7.16,  1010,     1240,   957,     1.17,  14500, 6080,    1.42,  0.438, 0.366};
  static constexpr Costs kJit = {
      1.09,  0.00283, 0.00565, 0.00153, 0.403, 38.9,  0.0287, 0.816, 21.4, 0.0137, 0.781,
      0.954, 0.0102,  6.69,    1.75,    0.967, 56.5,  0.906,  1.2,   205,  20.3,   0.612,
      0.616, 0.00149, 131,     28.9,    9,     4.5,   0.0246, 0.235, 3430, 36.9,   57.7,
      5.24,  1610,    160,     812,     8.92,  10700, 7420,   1.64,  1.29, 0.314};
  return jit ? kJit : kBuiltin;
}

}  // namespace einloom::detail
