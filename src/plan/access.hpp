// The library's own view into its public handles.
#pragma once

#include "einloom/context.hpp"
#include "einloom/contraction.hpp"

namespace einloom::detail {

struct Access {
  static const cuda::Gpu* gpu(const Context& context) { return context.gpu_; }

  static const std::shared_ptr<const Problem>& problem(const Contraction& contraction) {
    return contraction.problem_;
  }
};

}  // namespace einloom::detail
