// Precedes the source of a JIT kernel, so that a host compiler takes it as NVRTC would.
#pragma once

#define EINLOOM_SPECIALIZED
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __device__
#define __global__ __attribute__((visibility("default")))
#define __grid_constant__
#define __launch_bounds__(...)
// NOLINTEND(bugprone-reserved-identifier)

#include "emulation/host_ptx.hpp"
