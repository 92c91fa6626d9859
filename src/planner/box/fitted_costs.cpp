// The output of bench/fit.cpp, from sweeps on an H100. Other architectures use the same figures.
#include "planner/box/cost_model.hpp"

namespace einloom::detail::box {

const Costs& fitted_costs(bool jit) {
  static constexpr Costs kBuiltin = {1.02, 1.02, 100, 100, 0.7, 2, 6, 8, 0.3, 2, 0.1, 0.7, 0.5, 0.8, 0.8, 2, 4, 1, 1, 2, 30, 15, 5, 8, 3, 1.5, 0.3, 4, 1.1, 1500, 600, 60, 200, 10, 0.5, 0.03, 3000, 4000, 2};
  static constexpr Costs kJit = {1.02, 1.02, 100, 100, 0.7, 2, 6, 8, 0.3, 2, 0.1, 0.7, 0.5, 0.8, 0.8, 2, 4, 1, 1, 2, 8, 4, 1.5, 2, 0.8, 0.3, 0.3, 0.8, 1.1, 1500, 600, 60, 200, 10, 0.5, 0.03, 3000, 4000, 2};
  return jit ? kJit : kBuiltin;
}

}  // namespace einloom::detail::box
