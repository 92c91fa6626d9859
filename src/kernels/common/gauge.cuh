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

  // As add() for each result that for_each(visit) gives. Mostly all are finite and none is faint,
  // which takes two instructions each to find out.
  template <class ForEach>
  EINLOOM_DEVICE void add_all(ForEach for_each) {
    float least = __builtin_bit_cast(float, kFaintBits);
    float most = 0;
    for_each([&](float result) {
      least = fminf(least, fabsf(result));
      most = fmaxf(most, fabsf(result));
    });
    if (__builtin_bit_cast(u32, least) == kFaintBits &&
        __builtin_bit_cast(u32, most) != kInfinityBits) {
      add(most);
    } else {
      for_each([&](float result) { add(result); });
    }
  }

  // The whole warp must call it.
  EINLOOM_DEVICE void report(const Gauge& gauge) const {
    const int peak = ptx::warp_maximum(static_cast<int>((raised_peak_ - kRaise) / 2));
    const u32 faint = ptx::warp_sum(faint_);
    if (ptx::thread_index() % kWarpSize == 0) {
      const u32 turn = ptx::block_index() + ptx::thread_index() / kWarpSize;
      const i64 reading = gauge.readings + turn % kGaugeReadings * kGaugePitch;
      ptx::atomic_maximum(reading + 8, peak);
      if (faint != 0) {
        ptx::atomic_add(reading, u64{faint});
      }
    }
  }

 private:
  static constexpr u32 kFaintBits = (127 - 16) << 23;
  static constexpr u32 kInfinityBits = 255 << 23;
  static constexpr u32 kRaise = 1 << 24;

  u32 raised_peak_ = kRaise;
  u32 faint_ = 0;
};

EINLOOM_DEVICE GaugeReading reading_of(const Gauge& gauge, u32 turn) {
  return ptx::load_global<GaugeReading>(gauge.readings + turn * kGaugePitch);
}

// The exponent that takes the largest result just below FP16's.
EINLOOM_DEVICE int shift_for(int peak) { return 127 + 14 - (peak >> 23); }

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
  static_assert(kGaugeReadings == kWarpSize);
  constexpr int kLargestHalfBits = 0x477FE000;
  constexpr u32 kLowBits = 24;  // a warp adds 32-bit numbers
  const GaugeReading own = reading_of(gauge, ptx::thread_index() % kWarpSize);
  const int peak = ptx::warp_maximum(own.peak);
  const u64 faint = (u64{ptx::warp_sum(static_cast<u32>(own.faint >> kLowBits))} << kLowBits) +
                    ptx::warp_sum(static_cast<u32>(own.faint) % (1U << kLowBits));
  const bool has_fitted =
      peak <= kLargestHalfBits && (faint <= gauge.most_faint || shift_for(peak) <= 0);
  const int shift = has_fitted ? 0 : within_fp32(shift_for(peak));
  if (shift != 0 && ptx::block_index() == 0 && ptx::thread_index() == 0) {
    ptx::store_global(gauge.shift, ptx::load_global<int>(gauge.shift) + shift);
  }
  return shift == 0;
}

// A step divides its results by two to the power of their sum.
struct GaugeShifts {
  int values[2];
};

// A repetition must not have declined. Nothing waits for a restoring step's loads until they are
// used.
EINLOOM_DEVICE GaugeShifts load_shifts(const Gauge& gauge) {
  if (gauge.role < GaugeRole::Repeat) {
    return {};
  }
  if (gauge.role == GaugeRole::Restore) {
    return {{ptx::load_global<int>(gauge.shift), ptx::load_global<int>(gauge.shift + 4)}};
  }
  int peak = 0;
  EINLOOM_NO_UNROLL
  for (u32 turn = 0; turn < kGaugeReadings; ++turn) {
    const int own = reading_of(gauge, turn).peak;
    peak = own > peak ? own : peak;
  }
  return {{-shift_for(peak), 0}};
}

EINLOOM_DEVICE float shifted_alpha(const Arguments& arguments, GaugeShifts shifts) {
  const int exponent = within_fp32(-shifts.values[0] - shifts.values[1]);
  return static_cast<float>(arguments.scalars.alpha_re) *
         __builtin_bit_cast(float, static_cast<u32>(exponent + 127) << 23);
}

// Alpha, times the power of two that the role calls for.
EINLOOM_DEVICE float gauged_alpha(const Arguments& arguments) {
  return arguments.gauge.role < GaugeRole::Repeat
             ? static_cast<float>(arguments.scalars.alpha_re)
             : shifted_alpha(arguments, load_shifts(arguments.gauge));
}

}  // namespace einloom::kernels
