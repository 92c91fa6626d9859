#pragma once

#include <array>
#include <charconv>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>

#include "einloom/enum_table.hpp"

namespace einloom::detail {

// As a stream would print it. Making a stream takes longer than finding a cached plan.
template <class Part>
void append_text(std::string& text, const Part& part) {
  if constexpr (std::is_convertible_v<Part, std::string_view> || std::is_same_v<Part, char>) {
    text += part;
  } else if constexpr (std::is_integral_v<Part>) {
    std::array<char, 24> digits{};
    text.append(digits.begin(), std::to_chars(digits.begin(), digits.end(), +part).ptr);
  } else if constexpr (TabledEnum<Part>) {
    text += to_string(part);
  } else {
    std::ostringstream stream;
    stream << part;
    text += stream.str();
  }
}

template <class... Parts>
void append_all(std::string& text, const Parts&... parts) {
  (append_text(text, parts), ...);
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  append_all(text, parts...);
  return text;
}

}  // namespace einloom::detail
