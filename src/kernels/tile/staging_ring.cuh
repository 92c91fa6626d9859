// The staging buffers between the math warps, which fill them, and the store warps.
#pragma once

#include "kernels/tile/operands.cuh"

namespace einloom::kernels {

// One side's place in the ring. Without store warps there is one buffer, and no barrier is used.
class StagingRing {
 public:
  EINLOOM_DEVICE explicit StagingRing(const SharedMap& shared) : shared_(shared) {}

  EINLOOM_DEVICE void init_barriers(const TileShape& shape) const {
    for (u32 slot = 0; slot < shared_.staging_buffers; ++slot) {
      ptx::init_barrier(staged(slot), shape.math_threads());
      ptx::init_barrier(drained(slot), shape.store_threads());
    }
  }

  EINLOOM_DEVICE char* buffer() const {
    return shared_at<char>(shared_.staging + slot_ * shared_.staging_bytes);
  }

  template <class Function>
  EINLOOM_DEVICE void fill(Function function) {
    ptx::wait(drained(slot_), parity_ ^ 1);
    function();
    ptx::arrive(staged(slot_));
    advance();
  }

  template <class Function>
  EINLOOM_DEVICE void drain(Function function) {
    ptx::wait(staged(slot_), parity_);
    function();
    ptx::arrive(drained(slot_));
    advance();
  }

 private:
  EINLOOM_DEVICE u64* staged(u32 slot) const {
    return shared_at<u64>(shared_.staging_barriers) + u64{2} * slot;
  }
  EINLOOM_DEVICE u64* drained(u32 slot) const { return staged(slot) + 1; }

  EINLOOM_DEVICE void advance() {
    if (++slot_ == shared_.staging_buffers) {
      slot_ = 0;
      parity_ ^= 1;
    }
  }

  const SharedMap& shared_;
  u32 slot_ = 0;
  u32 parity_ = 0;
};

}  // namespace einloom::kernels
