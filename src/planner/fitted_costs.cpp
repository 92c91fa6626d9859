// The output of bench/fit.cpp, from sweeps on an H200. Other architectures use the same figures.
#include "planner/cost_model.hpp"

namespace einloom::detail {

const Costs& fitted_costs(bool jit) {
  static constexpr Costs kBuiltin = {0.906, 0.0144, 0.0133, 0.00209, 0.737, 36.4, 0.0156, 0.534, 15.9, 0.00518, 0.946, 0.834, 0.0893, 1.5, 6.43, 0.287, 49.6, 0.792, 111, 108, 37.7, 0.707, 0.833, 0.000583, 5600, 36.2, 28.1, 4.89, 0.0181, 0.274, 868, 887, 87.5, 7.6, 1150, 926, 750, 2.17, 30100, 2650, 0.754};
  static constexpr Costs kJit = {1.1, 0.00285, 0.0053, 0.0019, 0.708, 36.4, 0.0255, 0.796, 20.9, 0.00925, 1.2, 0.755, 0.0118, 6.64, 2.75, 1.03, 56.8, 1.05, 3.38, 194, 20, 0.6, 0.591, 0.00134, 193, 25.1, 7.3, 4.5, 0.0267, 0.265, 3400, 57.7, 57.2, 6.37, 1590, 210, 893, 11.4, 10200, 7400, 1.36};
  return jit ? kJit : kBuiltin;
}

}  // namespace einloom::detail
