// The output of bench/fit.cpp, from sweeps on an H200. Other architectures use the same figures.
#include "planner/cost_model.hpp"

namespace einloom::detail {

const Costs& fitted_costs(bool jit) {
  static constexpr Costs kBuiltin = {
      0.951, 0.0118,   0.0136, 0.00346, 0.793, 29.5,  0.0161, 0.515, 15.5, 0.00656, 0.946,
      0.848, 0.0888,   1.56,   6.22,    0.476, 43,    1.03,   101,   123,  25.3,    0.727,
      0.885, 0.000741, 5580,   34.6,    24.8,  5.01,  0.0199, 0.279, 1140, 896,     86.1,
      7.82,  1140,     414,    850,     1.95,  29800, 3090,   0.828};
  static constexpr Costs kJit = {
      1.06,  0.00373, 0.00656, 0.00272, 0.457, 38.8,  0.0209, 0.809, 15.8, 0.00482, 1.62,
      0.869, 0.0186,  5.93,    11.9,    1.03,  43.8,  0.634,  11,    251,  19.8,    0.579,
      0.589, 0.00136, 301,     24.7,    5.35,  4.07,  0.0328, 0.283, 3860, 83.8,    55.8,
      7.04,  1560,    263,     1280,    7.04,  13300, 4150,   0.854};
  return jit ? kJit : kBuiltin;
}

}  // namespace einloom::detail
