// The moduli of fixed point, and the constants that lead to their residues and back.
#pragma once

#include <array>
#include <vector>

#include "kernels/sliced/layout.hpp"

namespace einloom::detail::sliced {

struct ModulusSet {
  std::array<kernels::Modulus, kernels::kMaxModuli> moduli;
  std::vector<kernels::Limbs> weights;  // as kernels::first_weight() counts them
};

const ModulusSet& modulus_set(bool is_complex);

}  // namespace einloom::detail::sliced
