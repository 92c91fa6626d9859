// Names and checked conversions for every enum in enums.hpp, driven by one table per enum.
#pragma once

#include <cstdint>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include "einloom/export.hpp"

namespace einloom {

struct EnumEntry {
  std::int64_t value;
  std::string_view name;
  std::int64_t combines_with;  // for a flag, the other bits that may be set with it

  template <class Enum>
  constexpr EnumEntry(Enum enumerator, std::string_view entry_name, std::int64_t other_bits = 0)
      : value(static_cast<std::int64_t>(enumerator)), name(entry_name), combines_with(other_bits) {}
};

/// Specializations have `kName` and an array `kEntries`.
template <class Enum>
struct EnumTable;

template <class Enum>
concept TabledEnum = requires {
  EnumTable<Enum>::kEntries;
};

namespace detail {
EINLOOM_API std::string enum_name(std::string_view type, std::span<const EnumEntry> entries,
                                  std::int64_t value);
EINLOOM_API std::int64_t enum_value(std::string_view type, std::span<const EnumEntry> entries,
                                    std::string_view name);
}  // namespace detail

/// Lower case with underscores; flags are joined by '+'. Throws Error for a value with no name.
template <TabledEnum Enum>
std::string to_string(Enum value) {
  return detail::enum_name(EnumTable<Enum>::kName, EnumTable<Enum>::kEntries,
                           static_cast<std::int64_t>(value));
}

template <TabledEnum Enum>
std::ostream& operator<<(std::ostream& stream, Enum value) {
  return stream << to_string(value);
}

/// Throws Error, listing the good values, for a bad one.
template <TabledEnum Enum>
Enum from_integer(std::int64_t value) {
  for (const EnumEntry& entry : EnumTable<Enum>::kEntries) {
    if (entry.value == value) {
      return static_cast<Enum>(value);
    }
  }
  // Throws unless the value is a combination of flags.
  detail::enum_name(EnumTable<Enum>::kName, EnumTable<Enum>::kEntries, value);
  return static_cast<Enum>(value);
}

/// Throws Error, listing the good names, for a bad one.
template <TabledEnum Enum>
Enum from_name(std::string_view name) {
  return static_cast<Enum>(
      detail::enum_value(EnumTable<Enum>::kName, EnumTable<Enum>::kEntries, name));
}

}  // namespace einloom
