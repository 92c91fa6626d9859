// Bounds that need no search, and the margins by which families compare their predictions.
#pragma once

#include "launch/device_model.hpp"
#include "problem/problem.hpp"

namespace einloom::detail {

// What a kernel adds to a stream, however little it does.
constexpr double kLaunchSeconds = 2e-6;

// Copies cost memory, and their gain is only predicted.
constexpr double kLeastGainOfCopies = 1.03;

// What the JIT's wider choice of tile shapes gains over the built-in ones.
constexpr double kGainOfJitShapes = 1.05;

// A strategy serves both kinds of kernel. The longer an execution, the likelier it runs compiled.
inline double expected_seconds(double built_in, double compiled) {
  constexpr double kShareOfLongRuns = 0.6;
  constexpr double kSecondsOfHalfThatShare = 20e-6;
  return built_in +
         (compiled - built_in) * kShareOfLongRuns * built_in / (built_in + kSecondsOfHalfThatShare);
}

constexpr PerTensor<bool> kInputsAndOutput = {true, true, false, true};

// Each of those tensors once, at DRAM's peak rate.
inline double memory_seconds(const Problem& problem, const DeviceModel& device,
                             const PerTensor<bool>& moved) {
  double bytes = 0;
  for (const Tensor tensor : kTensors) {
    bytes += moved[tensor] ? tensor_bytes(problem, tensor) : 0;
  }
  return bytes / device.dram_bytes_per_second;
}

// Whether a tile or stream kernel may be enough faster than that. A built-in one starts slowly, as
// its instructions and its layout come from memory piece by piece.
inline bool is_worth_a_search(const Problem& problem, const DeviceModel& device, double to_beat) {
  double least = 5e-6 + memory_seconds(problem, device, kInputsAndOutput);
  problem.for_each_mode([&](const Mode&) { least += 0.3e-6; });
  return to_beat > least;
}

// At this many multiply-adds per cycle and SM.
inline double math_seconds(const Problem& problem, const DeviceModel& device, double rate) {
  const double products =
      static_cast<double>(problem.output_count()) * static_cast<double>(total_extent(problem.k)) *
      (is_complex(problem.type(kA)) ? 2 : 1) * (is_complex(problem.type(kB)) ? 2 : 1);
  return products / (rate * device.sm_count * device.clock_hz);
}

// The lesser of M and N.
inline int64_t width_of(const Problem& problem) {
  return std::min(total_extent(problem.m), total_extent(problem.n));
}

}  // namespace einloom::detail
