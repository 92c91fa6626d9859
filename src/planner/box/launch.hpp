// Turns a candidate into what the launch of a map or stream kernel needs.
#pragma once

#include "planner/box/candidate.hpp"
#include "problem/call.hpp"

namespace einloom::detail::box {

struct Launch {
  kernels::Variant variant;
  kernels::BoxLayout layout;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes_with_c;
  unsigned shared_bytes_without_c;

  unsigned shared_bytes(const kernels::Arguments& given) const {
    return given.address[kC] != 0 ? shared_bytes_with_c : shared_bytes_without_c;
  }

  static kernels::Arguments arguments(const Problem& problem, const Call& call);
};

// With several splits, D must be packed; each split writes a D of its own after the one before.
Launch make_launch(const Scope& scope, const Candidate& candidate);

}  // namespace einloom::detail::box
