// Which slices a math mode permits for a problem, and what they ask of its data.
#pragma once

#include <optional>
#include <string>

#include "kernels/sliced/layout.hpp"
#include "planner/common/request.hpp"
#include "problem/problem.hpp"

namespace einloom::detail::sliced {

using kernels::Slicing;

struct Recipe {
  Slicing slicing;
  kernels::Guard guard;
  int usual_moduli;  // on normal data
  std::string description;
  bool is_eager = false;  // to take a second look, however small the product is

  // Data that fails the guard goes to TF32, and else to native arithmetic.
  bool falls_back_to_tf32() const { return slicing == Slicing::Half; }
};

// The terms of a sum, in reals.
int64_t real_length(const Problem& problem);

// Nothing if the mode has no recipe for these types, or the sum is too short for it.
std::optional<Recipe> recipe_for(const Problem& problem, const MathRequest& math);

}  // namespace einloom::detail::sliced
