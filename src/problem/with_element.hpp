#pragma once

#include "problem/types.hpp"

namespace einloom::detail {

// Calls visit with a value of the type for f32, f64, c64 or c128.
template <template <class> class Complex, class Visit>
void with_element(DataType type, Visit visit) {
  switch (type) {
    case DataType::F32:
      return visit(float{});
    case DataType::F64:
      return visit(double{});
    case DataType::C64:
      return visit(Complex<float>{});
    default:
      return visit(Complex<double>{});
  }
}

}  // namespace einloom::detail
