// The launch parameters that the launcher fills in for each execution.
#pragma once

#include "kernels/common/types.hpp"

namespace einloom::kernels {

struct Scalars {
  double alpha_re;
  double alpha_im;
  double beta_re;
  double beta_im;
  double b_factor_re;  // in a map
  double b_factor_im;
};

// Which batch entries a kernel works on. An earlier kernel has looked at their data, and has left a
// verdict for each in the workspace. That is 0 if the entry fails its guard. The workspace's first
// word has bit v set if any entry has the verdict v.
enum class Condition : u64 { Always, IfPassed, IfFailed };

constexpr i64 kVerdictsOffset = 16;
constexpr i64 kVerdictBytes = 8;

// What a kernel does for a network's FP16 intermediates; see gauge.cuh.
enum class GaugeRole : u64 { None, Measure, Repeat, Restore };

struct GaugeReading {
  u64 faint;  // how many results are not 0, but keep fewer than 9 bits in FP16
  int peak;   // the bits of the largest finite magnitude
  int unused;
};

// Warps take turns at several readings, a cache line apart, so that their atomics do not queue.
constexpr u32 kGaugeReadings = 32;
constexpr i64 kGaugePitch = 128;

struct Gauge {
  GaugeRole role;
  u64 most_faint;
  i64 readings;
  // Of an int that a repetition adds its shift to. To restore, it is followed by a second one.
  i64 shift;
};

// What changes from one execution to the next.
struct Arguments {
  i64 address[kTensorCount];
  Scalars scalars;
  i64 workspace;
  Condition condition;
  Gauge gauge;
};

constexpr u32 kTensorMapRank = 5;

struct alignas(64) TensorMap {
  u64 opaque[16];
};

struct TensorMaps {
  TensorMap operands[2];
};

}  // namespace einloom::kernels
