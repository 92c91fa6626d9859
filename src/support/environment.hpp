#pragma once

#include <cstdlib>
#include <string>

namespace einloom::detail {

// Empty if the variable is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets one
  return value != nullptr ? value : "";
}

}  // namespace einloom::detail
