// Barriers within a block, and ordering between consecutive kernels.
#pragma once

#include "kernels/ptx/memory.cuh"

namespace einloom::kernels::ptx {

EINLOOM_DEVICE void sync_warp() { __syncwarp(); }

EINLOOM_DEVICE void sync_block() { __syncthreads(); }

EINLOOM_DEVICE void sync_threads(u32 barrier, u32 threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

EINLOOM_DEVICE void init_barrier(u64* barrier, u32 arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals)
               : "memory");
}

EINLOOM_DEVICE void arrive(u64* barrier) {
  asm volatile(
      "{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(shared_address(barrier))
      : "memory");
}

// Counts as one arrival once this thread's earlier cp.async copies have landed.
EINLOOM_DEVICE void arrive_after_copies(u64* barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(barrier))
               : "memory");
}

#if __CUDA_ARCH__ >= 900
#define EINLOOM_POLL "mbarrier.try_wait"
#else
#define EINLOOM_POLL "mbarrier.test_wait"
#endif

// Returns once the phase of that parity is over. On a new barrier, parity 1 is over already.
EINLOOM_DEVICE void wait(u64* barrier, u32 parity) {
  asm volatile(
      "{ .reg .pred done; again: " EINLOOM_POLL
      ".parity.shared.b64 done, [%0], %1; @!done bra again; }" ::"r"(shared_address(barrier)),
      "r"(parity)
      : "memory");
}

// From sm_90 on a kernel may start while the one before it drains. No global memory may be touched
// before this call.
EINLOOM_DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <u32 Registers>
EINLOOM_DEVICE void shrink_registers() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
#endif
}

template <u32 Registers>
EINLOOM_DEVICE void grow_registers() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
#endif
}

}  // namespace einloom::kernels::ptx
