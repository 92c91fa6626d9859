#pragma once

#include <cmath>
#include <initializer_list>

namespace einloom::detail {

// Resources that are nearly as busy as the busiest one still cost some time.
inline double smooth_maximum(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) {
    sum += (time * time) * (time * time);
  }
  return std::sqrt(std::sqrt(sum));
}

}  // namespace einloom::detail
