// The layout of the chain kernel.
#pragma once

#include "kernels/common/layout.hpp"

namespace einloom::kernels {

constexpr u32 kChainThreads = 128;

struct ChainLayout {
  Axis output;
  LayoutMode run;  // the fastest summed mode
  Axis runs;       // the others
  ElementType types[kTensorCount];
  u32 conjugate[kTensorCount];
  u64 wide;
  LayoutMode modes[kMaxLayoutModes];
};

}  // namespace einloom::kernels
