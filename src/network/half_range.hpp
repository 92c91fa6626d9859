// Keeps the intermediates of an FP16 network from overflowing or underflowing.
#pragma once

#include "kernels/common/arguments.hpp"
#include "network/schedule.hpp"

namespace einloom::detail::network {

// Makes FP16 intermediates FP32. If `may_gauge`, those that a long step reads stay in FP16, for its
// tensor cores and its bandwidth, and get a gauge.
void widen_halves(Schedule& schedule, bool may_gauge);

// The memory of the gauges of kernels/common/gauge.cuh: the sum of the hoisted steps' shifts, that
// of the others, and then the readings.
class GaugeTable {
 public:
  explicit GaugeTable(const Schedule& schedule);

  // 0 if the schedule has no gauge.
  std::size_t bytes() const;

  // What a new portion clears starts here.
  static constexpr std::size_t kPortionOffset = sizeof(int);

  // Cutting may add a value later: the sum over portions, which is FP32.
  bool measures(int value) const { return value < std::ssize(numbers_) && numbers_[value] >= 0; }

  // To measure and to repeat a step that writes `elements` of the value.
  std::array<kernels::Gauge, 2> of_value(void* table, int value, double elements,
                                         bool is_hoisted) const;

  static kernels::Gauge restoring(void* table);

 private:
  std::vector<int> numbers_;  // by value; negative without a gauge
  int count_ = 0;
};

}  // namespace einloom::detail::network
