// The loop that feeds wgmma from the ring of stages.
#pragma once

#include "kernels/common/pipeline.cuh"

namespace einloom::kernels {

// `issue(step)` starts the products of the current stage. `pin_sums()` keeps the compiler from
// moving any use of the sums to where products are in flight. There must be at least one step.
template <class PinSums, class Issue>
EINLOOM_DEVICE void run_warpgroup_steps(Pipeline& pipeline, u32 steps, PinSums pin_sums,
                                        Issue issue) {
  u32 previous_slot = 0;
  pin_sums();
  EINLOOM_NO_UNROLL
  for (u32 step = 0; step < steps; ++step) {
    pipeline.wait_until_filled();
    issue(step);
    ptx::wgmma_commit();
    // This step's products stay in flight while the last step's stage goes back to the loaders.
    ptx::wgmma_wait<1>();
    if (step != 0) {
      pipeline.release(previous_slot);
    }
    previous_slot = pipeline.slot();
    pipeline.advance();
  }
  ptx::wgmma_wait<0>();
  pin_sums();
  pipeline.release(previous_slot);
}

}  // namespace einloom::kernels
