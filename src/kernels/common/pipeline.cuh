// The ring of shared-memory stages between the loader warps and the math warps.
#pragma once

#include "kernels/common/elements.cuh"
#include "kernels/common/layout.hpp"
#include "kernels/ptx/ptx.cuh"

namespace einloom::kernels {

enum NamedBarrier : u32 { kWholeBlock, kLoaders, kMathWarps, kStoreWarps };

template <class T>
EINLOOM_DEVICE T* shared_at(u32 offset) {
  return reinterpret_cast<T*>(ptx::shared_memory() + offset);
}

// One side's place in the ring. It runs on across tiles, so the next tile loads during a store.
class Pipeline {
 public:
  EINLOOM_DEVICE explicit Pipeline(const SharedMap& shared) : shared_(shared) {}

  EINLOOM_DEVICE void init_barriers(u32 loader_arrivals, u32 math_warps) const {
    for (u32 slot = 0; slot < shared_.stages; ++slot) {
      ptx::init_barrier(filled(slot), loader_arrivals);
      ptx::init_barrier(emptied(slot), math_warps * shared_.releasing_lanes);
    }
    ptx::init_barrier(stored(), math_warps * kWarpSize);
  }

  EINLOOM_DEVICE u32 slot() const { return slot_; }

  EINLOOM_DEVICE u32 stage_offset() const { return slot_ * shared_.stage_bytes; }
  EINLOOM_DEVICE char* stage() const { return shared_at<char>(stage_offset()); }

  EINLOOM_DEVICE u64* filled() const { return filled(slot_); }

  // Completes a phase when a tile has left a staging buffer that overlays the stages.
  EINLOOM_DEVICE u64* stored() const { return shared_at<u64>(shared_.barriers); }

  EINLOOM_DEVICE void wait_until_filled() const { ptx::wait(filled(slot_), parity_); }
  EINLOOM_DEVICE void wait_until_emptied() const { ptx::wait(emptied(slot_), parity_ ^ 1); }

  // A thread that has read the stage itself says so itself; for wgmma one lane speaks for its warp.
  EINLOOM_DEVICE void release(u32 slot) const {
    if (ptx::thread_index() % kWarpSize < shared_.releasing_lanes) {
      ptx::arrive(emptied(slot));
    }
  }

  EINLOOM_DEVICE void advance() {
    if (++slot_ == shared_.stages) {
      slot_ = 0;
      parity_ ^= 1;
    }
  }

 private:
  EINLOOM_DEVICE u64* filled(u32 slot) const { return stored() + 1 + u64{2} * slot; }
  EINLOOM_DEVICE u64* emptied(u32 slot) const { return filled(slot) + 1; }

  const SharedMap& shared_;
  u32 slot_ = 0;
  u32 parity_ = 0;
};

}  // namespace einloom::kernels
