#pragma once

#include <sstream>
#include <string>

#include "einloom/error.hpp"

namespace einloom::detail {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(Status status, const Parts&... parts) {
  throw Error(status, concat(parts...));
}

template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  fail(Status::InvalidValue, parts...);
}

}  // namespace einloom::detail
