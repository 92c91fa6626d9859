// The QR of one large matrix, by matrix products where its condition allows.
//
// R is the Cholesky factor of A^H A, and Q is A / R. That Q lacks orthogonality by a rounding times
// the square of the condition, which a second pass mends if the lack is well below 1.
#pragma once

#include "linalg/device.hpp"

namespace einloom::detail::linalg {

// As Device::qr(), which it calls for any other matrix.
void tall_qr(Work& work, Device& device, int64_t rows, int64_t columns, void* a, int64_t q_columns,
             void* q);

}  // namespace einloom::detail::linalg
