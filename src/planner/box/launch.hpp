// Turns a candidate into the launch of a map or stream kernel.
#pragma once

#include "planner/box/candidate.hpp"

namespace einloom::detail::box {

KernelSpec spec_of(const BoxVariant& variant);

// With several splits, D must be packed; each split writes a D of its own after the one before.
std::vector<Launch> make_launches(const Scope& scope, const Candidate& candidate);

}  // namespace einloom::detail::box
