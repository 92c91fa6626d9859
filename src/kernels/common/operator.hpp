// The operators of maps and reductions.
#pragma once

#include "kernels/common/types.hpp"

namespace einloom::kernels {

// einloom::Operator, with the same numbers.
enum class Operator : u32 {
  Identity = 1,
  Sqrt,
  Add,
  Multiply = 5,
  Max,
  Min,
  Relu,
  Conjugate,
  Reciprocal,
  Sigmoid,
  Tanh,
  Exp = 22,
  Log,
  Abs,
  Negate,
  Sin,
  Cos,
  Tan,
  Sinh,
  Cosh,
  Asin,
  Acos,
  Atan,
  Asinh,
  Acosh,
  Atanh,
  Ceil,
  Floor,
  Mish,
  Swish,
  SoftPlus,
  SoftSign,
};

}  // namespace einloom::kernels
