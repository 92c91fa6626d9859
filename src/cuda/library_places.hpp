// Where to look for a library of the CUDA toolkit.
#pragma once

#include <cuda.h>

#include "support/library_finder.hpp"
#include "support/shared_library.hpp"

namespace einloom::detail::cuda {

constexpr int kOwnCuda = CUDA_VERSION / 1000;

// On the loader's path or in the toolkit that built einloom. Then whatever the finder knows of, and
// the other release of CUDA, which a framework may have brought.
inline SharedLibrary open_of_toolkit(const std::string& name, int version_in_cuda_12,
                                     std::string_view purpose) {
  const auto file_of = [&](int cuda) {
    return concat("lib", name, ".so.", version_in_cuda_12 + cuda - 12);
  };
  const std::string own = file_of(kOwnCuda);
  const std::string text = concat(purpose, " (pip install 'einloom[cu", kOwnCuda, "]')");
  try {
    return {{own, EINLOOM_CUDA_LIBRARY_DIR "/" + own}, text};
  } catch (const Error&) {
    const std::string found = found_library(name);
    return {{found.empty() ? own : found, file_of(kOwnCuda == 12 ? 13 : 12)}, text};
  }
}

inline SharedLibrary open_nvrtc() {
  return open_of_toolkit("nvrtc", 12, "NVRTC, which JIT compilation needs");
}

inline SharedLibrary open_cusolver() {
  return open_of_toolkit("cusolver", 11, "cuSOLVER, which large factorizations need");
}

}  // namespace einloom::detail::cuda
