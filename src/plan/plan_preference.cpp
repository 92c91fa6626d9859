#include "einloom/plan_preference.hpp"

#include "launch/device_model.hpp"
#include "support/fail.hpp"

namespace einloom {
namespace {

template <class Enum>
Enum checked(Enum value) {
  return from_integer<Enum>(static_cast<std::int64_t>(value));
}

void check(PlanPreferenceAttribute attribute, std::int32_t value) {
  using Key = PlanPreferenceAttribute;
  switch (attribute) {
    case Key::AutotuneMode:
      from_integer<AutotuneMode>(value);
      return;
    case Key::CacheMode:
      from_integer<CacheMode>(value);
      return;
    case Key::IncrementalCount:
      if (value < 1) {
        detail::reject("the incremental count is ", value, "; it must be at least 1");
      }
      return;
    case Key::Algorithm:
      from_integer<Algorithm>(value);
      return;
    case Key::KernelRank:
      if (value < 0) {
        detail::reject("the kernel rank is ", value, "; it must be at least 0");
      }
      return;
    case Key::JitMode:
      from_integer<JitMode>(value);
      return;
    case Key::GpuArch:
      if (value != 0) {
        detail::typical_device(value);
      }
      return;
  }
}

std::size_t index_of(PlanPreferenceAttribute attribute) {
  return static_cast<std::size_t>(
      from_integer<PlanPreferenceAttribute>(static_cast<std::int64_t>(attribute)));
}

}  // namespace

PlanPreference& PlanPreference::set(PlanPreferenceAttribute attribute, std::int32_t value) {
  const std::size_t index = index_of(attribute);
  check(attribute, value);
  values_[index] = value;
  return *this;
}

std::int32_t PlanPreference::get(PlanPreferenceAttribute attribute) const {
  return values_[index_of(attribute)];
}

PlanPreference& PlanPreference::set_math_mode(MathMode mode) {
  math_mode_ = checked(mode);
  return *this;
}

PlanPreference& PlanPreference::set_deterministic_mode(DeterministicMode mode) {
  deterministic_mode_ = checked(mode);
  return *this;
}

PlanPreference& PlanPreference::set_emulation_strategy(EmulationStrategy strategy) {
  emulation_strategy_ = checked(strategy);
  return *this;
}

PlanPreference& PlanPreference::set_mantissa_bits(int bits) {
  if (bits != 0 && (bits < 8 || bits > 64)) {
    detail::reject("the mantissa bit count is ", bits,
                   "; it must be from 8 to 64, or 0 to choose it from the data");
  }
  mantissa_bits_ = bits;
  return *this;
}

}  // namespace einloom
