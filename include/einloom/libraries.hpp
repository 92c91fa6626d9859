// The libraries that einloom loads when it first needs them.
#pragma once

#include <string>
#include <vector>

#include "einloom/export.hpp"

namespace einloom {

struct OptionalLibrary {
  std::string name;
  std::string path;     // empty if it does not load
  std::string problem;  // then the reason, and how to get it
};

/// Loads each one that this build can use: LAPACK, and with the GPU back end NVRTC and cuSOLVER.
EINLOOM_API std::vector<OptionalLibrary> optional_libraries();

}  // namespace einloom
