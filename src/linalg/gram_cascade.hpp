// Singular values and right vectors from a few Hermitian eigenproblems, which a GPU solves much
// faster than it bidiagonalizes.
//
// The eigenvectors of B^H B, for a block B of norm b, leave the columns of B V orthogonal up to
// eps b^2. For a column of norm s that is an error of eps b^2 / s, which is as small as LAPACK's if
// s is at least b^2 / (c |A|), with c a small constant. Those columns are final, and the others
// form the next block. Its norm relative to |A| is the square of the last, over c, so four rounds
// reach the rounding level of FP64 whatever the spectrum is.
#pragma once

#include "linalg/device.hpp"

namespace einloom::detail::linalg {

// Writes that matrix's `v` and `scaled_values`, or its failure and returns false. Its `triangle` is
// overwritten.
bool run_gram_cascade(Work& work, Device& device, const MatrixBatch& batch, int64_t matrix,
                      bool disturbs);

}  // namespace einloom::detail::linalg
