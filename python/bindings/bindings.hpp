#pragma once

#include <nanobind/nanobind.h>

#include "einloom/einloom.hpp"
#include "interpreter.hpp"

namespace einloom::python {

namespace nb = nanobind;

// In place of a GPU's ordinal.
constexpr int kCpu = -1;

// One for each device, opened on first use.
const Context& context_of(int device);

// From a name, a number or a member of the enum.
template <class Enum>
Enum enum_from(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) {
    return from_name<Enum>(nb::borrow<nb::str>(value).c_str());
  }
  std::int64_t number = 0;
  if (!nb::try_cast(value, number)) {
    throw nb::type_error(("a " + std::string(EnumTable<Enum>::kName) +
                          " is a name or a number, not " + nb::repr(value).c_str())
                             .c_str());
  }
  return from_integer<Enum>(number);
}

using InCallGuard = nb::call_guard<InCall>;
using UnlockedGuard = nb::call_guard<InCall, nb::gil_scoped_release>;

// nanobind's own conversions to containers end the process if memory runs out.
template <class Convert>
auto vector_of(nb::handle sequence, Convert convert) {
  std::vector<decltype(convert(sequence))> items;
  for (const nb::handle item : sequence) {
    items.push_back(convert(item));
  }
  return items;
}

template <class Integer>
std::vector<Integer> integers_of(nb::handle sequence) {
  return vector_of(sequence, [](nb::handle item) {
    Integer number{};
    if (!nb::try_cast(item, number)) {
      throw nb::type_error(
          ("not an integer, or too large: " + std::string(nb::repr(item).c_str())).c_str());
    }
    return number;
  });
}

void bind_blocks(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_views(nb::module_& module);
void bind_network(nb::module_& module);
void bind_numpy_arrays(nb::module_& module);
void bind_runner(nb::module_& module);
void bind_short_way(nb::module_& module);
void bind_xla(nb::module_& module);

}  // namespace einloom::python
