// The libraries that einloom loads when it first needs them.
#pragma once

#include <functional>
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

/// Gets "nvrtc" or "cusolver", and returns that library's path or "". Any thread may call it.
using LibraryFinder = std::function<std::string(const std::string& name)>;

/// For the libraries that are neither on the loader's path nor in the toolkit that built einloom.
EINLOOM_API void set_library_finder(LibraryFinder finder);

}  // namespace einloom
