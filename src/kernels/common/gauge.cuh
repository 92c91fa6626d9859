// Keeps a network's FP16 intermediates within their type's range.
//
// The kernel that writes one also *measures* it, and is then launched again to *repeat* its work
// times a power of two. That launch ends at once if the results have fitted, as they mostly do. A
// network is linear in each intermediate, so its last step *restores* the sum of all shifts.
//
// Both measured figures are the same for any tiling, so that the choice of kernel changes no bit.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/ptx/ptx.cuh"

namespace einloom::kernels {

// One thread's part of a reading.
class Meter {
 public:
  EINLOOM_DEVICE void add(float result) {
    // Without the sign, and less one, which takes a zero to the far end.
    const u32 size = __builtin_bit_cast(u32, result) * 2 - 1;
    faint_ += size < 2 * kFaintBits - 1 ? 1 : 0;
    // One more in the exponent takes Inf and NaN to the near end.
    const u32 raised = size + 1 + kRaise;
    raised_peak_ = raised > raised_peak_ ? raised : raised_peak_;
  }

  // The whole warp must call it.
  EINLOOM_DEVICE void report(const Gauge& gauge) const {
    const int peak = ptx::warp_maximum(static_cast<int>((raised_peak_ - kRaise) / 2));
    const u32 faint = ptx::warp_sum(faint_);
    if (ptx::thread_index() % kWarpSize == 0) {
      const i64 reading = gauge.readings + ptx::block_index() % kGaugeReadings * kGaugePitch;
      ptx::atomic_maximum(reading + 8, peak);
      if (faint != 0) {
        ptx::atomic_add(reading, u64{faint});
      }
    }
  }

 private:
  static constexpr u32 kFaintBits = (127 - 16) << 23;
  static constexpr u32 kRaise = 1 << 24;

  u32 raised_peak_ = kRaise;
  u32 faint_ = 0;
};

// The exponent that takes the largest result just below FP16's, or 0 if the results have fitted.
EINLOOM_DEVICE int repetition_shift(const Gauge& gauge) {
  constexpr int kLargestHalfBits = 0x477FE000;
  u64 faint = 0;
  int peak = 0;
  EINLOOM_UNROLL
  for (u32 i = 0; i < kGaugeReadings; ++i) {
    const auto reading = ptx::load_global<GaugeReading>(gauge.readings + i * kGaugePitch);
    faint += reading.faint;
    peak = reading.peak > peak ? reading.peak : peak;
  }
  const int shift = 127 + 14 - (peak >> 23);
  return peak > kLargestHalfBits || (faint > gauge.most_faint && shift > 0) ? shift : 0;
}

// As far as FP32 reaches. A result that needs more is 0 or Inf in FP16 either way.
EINLOOM_DEVICE int within_fp32(int exponent) {
  return exponent < -126 ? -126 : (exponent > 127 ? 127 : exponent);
}

// Whether this is a repetition that is not needed. All threads call it, once, when the earlier
// kernels are done.
EINLOOM_DEVICE bool declines_to_repeat(const Gauge& gauge) {
  if (gauge.role != GaugeRole::Repeat) {
    return false;
  }
  const int shift = within_fp32(repetition_shift(gauge));
  if (shift != 0 && ptx::block_index() == 0 && ptx::thread_index() == 0) {
    ptx::store_global(gauge.shift, ptx::load_global<int>(gauge.shift) + shift);
  }
  return shift == 0;
}

// Alpha, times the power of two that the role calls for.
EINLOOM_DEVICE float gauged_alpha(const Arguments& arguments) {
  const Gauge& gauge = arguments.gauge;
  const auto alpha = static_cast<float>(arguments.scalars.alpha_re);
  if (gauge.role < GaugeRole::Repeat) {
    return alpha;
  }
  const int shift = gauge.role == GaugeRole::Repeat ? repetition_shift(gauge)
                                                    : -ptx::load_global<int>(gauge.shift) -
                                                          ptx::load_global<int>(gauge.shift + 4);
  return alpha * __builtin_bit_cast(float, static_cast<u32>(within_fp32(shift) + 127) << 23);
}

}  // namespace einloom::kernels
