// The leading part of an SVD, from a subspace that is somewhat larger than that part.
//
// The subspace starts from fixed noise. Where the values fall fast, products with A and A^H turn it
// to the leading vectors. Where they fall slowly, Chebyshev polynomials of A^H A do. The diagonals
// of the QRs in between tell how far it has come. The result is checked against A.
#pragma once

#include "linalg/device.hpp"

namespace einloom::detail::linalg {

// Writes the first `u.columns` columns of that matrix's `u`, `v` and `triangle`, and its
// `scaled_values`. The values after those are equal, and have the right sum of squares. Returns
// false, with those arrays spoiled, if the whole SVD would be faster or the check fails.
bool find_leading_part(Work& work, Device& device, const MatrixBatch& batch, int64_t matrix);

// U is the Q of A V, whose columns descend. It is orthonormal even where the values are zero.
void form_left_vectors(Work& work, Device& device, const MatrixBatch& batch, int64_t matrix);

}  // namespace einloom::detail::linalg
