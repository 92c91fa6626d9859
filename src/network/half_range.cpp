#include "network/half_range.hpp"

#include "support/integers.hpp"

namespace einloom::detail::network {
namespace {

// Up to here, a kernel for mixed types takes less time than a gauge's launches.
constexpr double kMostMixedTerms = 0x1p22;

// Sums of random terms have a few faint results, which lose nothing beside their terms' rounding.
constexpr double kMostFaintShare = 1.0 / 128;

constexpr int64_t kGaugeHeaderBytes = 256;
constexpr int64_t kGaugesPerLine = kernels::kGaugePitch / sizeof(kernels::GaugeReading);
constexpr int64_t kGaugeGroupBytes = kernels::kGaugeReadings * kernels::kGaugePitch;

bool is_half_intermediate(const Schedule& schedule, int value) {
  return schedule.is_intermediate(value) && schedule.values[value].type == DataType::F16 &&
         !schedule.values[value].is_converted;
}

}  // namespace

void widen_halves(Schedule& schedule, bool may_gauge) {
  bool has_gauge = false;
  for (const Step& step : schedule.steps) {
    const bool is_long = may_gauge && schedule.volume(schedule.indices_of(step)) > kMostMixedTerms;
    // Only the kernels of a step with an FP16 input can restore the scale.
    const bool restores =
        has_gauge && step.d == schedule.sum && step.b && schedule.is_intermediate(*step.b);
    for (const int value : {step.a, step.b.value_or(step.a)}) {
      if (!is_half_intermediate(schedule, value)) {
        continue;
      }
      if (is_long || (restores && value == step.a && schedule.is_intermediate(step.a))) {
        has_gauge = true;
      } else {
        schedule.values[value].type = DataType::F32;
      }
    }
  }
}

GaugeTable::GaugeTable(const Schedule& schedule) {
  for (int value = 0; value < std::ssize(schedule.values); ++value) {
    numbers_.push_back(is_half_intermediate(schedule, value) ? count_++ : -1);
  }
}

std::size_t GaugeTable::bytes() const {
  return count_ == 0 ? 0 : kGaugeHeaderBytes + ceil_div(count_, kGaugesPerLine) * kGaugeGroupBytes;
}

std::array<kernels::Gauge, 2> GaugeTable::of_value(void* table, int value, double elements,
                                                   bool is_hoisted) const {
  const auto start = reinterpret_cast<std::intptr_t>(table);
  const int number = numbers_[value];
  const kernels::Gauge measuring{
      kernels::GaugeRole::Measure, static_cast<kernels::u64>(elements * kMostFaintShare),
      start + kGaugeHeaderBytes + number / kGaugesPerLine * kGaugeGroupBytes +
          number % kGaugesPerLine * int64_t{sizeof(kernels::GaugeReading)},
      start + (is_hoisted ? 0 : int64_t{kPortionOffset})};
  kernels::Gauge repeating = measuring;
  repeating.role = kernels::GaugeRole::Repeat;
  return {measuring, repeating};
}

kernels::Gauge GaugeTable::restoring(void* table) {
  return {kernels::GaugeRole::Restore, 0, 0, reinterpret_cast<std::intptr_t>(table)};
}

}  // namespace einloom::detail::network
