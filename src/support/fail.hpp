#pragma once

#include "einloom/error.hpp"
#include "support/log.hpp"

namespace einloom::detail {

template <class... Parts>
[[noreturn]] void fail(Status status, const Parts&... parts) {
  const std::string message = concat(parts...);
  log(LogLevel::Error, message);
  throw Error(status, message);
}

template <class... Parts>
[[noreturn]] void reject(const Parts&... parts) {
  fail(Status::InvalidValue, parts...);
}

}  // namespace einloom::detail
