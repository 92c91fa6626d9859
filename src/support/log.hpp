#pragma once

#include "einloom/log.hpp"
#include "support/text.hpp"

namespace einloom::detail {

bool logs(LogLevel level);
void write_log(LogLevel level, std::string_view message) noexcept;

template <class... Parts>
void log(LogLevel level, const Parts&... parts) {
  if (logs(level)) {
    write_log(level, concat(parts...));
  }
}

}  // namespace einloom::detail
