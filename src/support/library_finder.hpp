#pragma once

#include <string>

namespace einloom::detail {

// By the function of set_library_finder(); empty without one.
std::string found_library(const std::string& name);

}  // namespace einloom::detail
