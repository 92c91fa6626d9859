#pragma once

#include "kernels/ptx/memory.cuh"

namespace einloom::kernels::ptx {

// As copy_through_l1_if() for 16 bytes, which need not wait in L1.
EINLOOM_DEVICE void copy_past_l1_if(bool wanted, u32 target, i64 source) {
  asm volatile(EINLOOM_IF_FLAG "cp.async.cg.shared.global [%0], [%2], 16; }" ::"r"(target),
               "r"(wanted ? 1 : 0), "l"(source));
}

}  // namespace einloom::kernels::ptx
