#include "einloom/plan_preference.hpp"

#include "planner/device_model.hpp"
#include "support/fail.hpp"

namespace einloom {
namespace {

template <class Value>
void require(const char* what, Value value, std::initializer_list<Value> supported) {
  std::string names;
  for (const Value other : supported) {
    if (value == other) {
      return;
    }
    names += detail::concat(names.empty() ? "" : ", ", other);
  }
  // Printing an enum value that has no name throws an error of its own, which lists the names.
  detail::fail(Status::NotSupported, what, ' ', value, " is not supported by this release; use ",
               names);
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
  require("math mode", mode, {MathMode::Default});
  math_mode_ = mode;
  return *this;
}

PlanPreference& PlanPreference::set_deterministic_mode(DeterministicMode mode) {
  require("deterministic mode", mode, {DeterministicMode::Deterministic});
  deterministic_mode_ = mode;
  return *this;
}

}  // namespace einloom
