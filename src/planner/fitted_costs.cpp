// The output of bench/fit.cpp, from sweeps on an H200. Other architectures use the same figures.
#include "planner/cost_model.hpp"

namespace einloom::detail {

const Costs& fitted_costs(bool jit) {
  static constexpr Costs kBuiltin = {
      0.894, 0.0151,   0.0141, 0.00118, 0.718, 36.4,  0.0121, 0.547, 15.6,  0.00375, 0.675,
      0.805, 0.0919,   1.37,   6.91,    0.176, 49.6,  0.586,  116,   99.9,  159,     0.7,
      0.816, 0.000433, 5560,   58,      28.1,  4,     0.012,  0.237, 531,   861,     87.2,
      7.39,  1110,     1840,   738,     1.99,  29800, 2410,   0.738, 0.499, 0.328};
  static constexpr Costs kJit = {
      1.09,  0.00283, 0.00565, 0.00153, 0.403, 38.9,  0.0287, 0.816, 21.4, 0.0137, 0.781,
      0.954, 0.0102,  6.69,    1.75,    0.967, 56.5,  0.906,  1.2,   205,  20.3,   0.612,
      0.616, 0.00149, 131,     28.9,    9,     4.5,   0.0246, 0.235, 3430, 36.9,   57.7,
      5.24,  1610,    160,     812,     8.92,  10700, 7420,   1.64,  1.29, 0.314};
  return jit ? kJit : kBuiltin;
}

}  // namespace einloom::detail
