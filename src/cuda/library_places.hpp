// Where to look for a library of the CUDA toolkit.
#pragma once

#include <cuda.h>

#include "support/shared_library.hpp"

namespace einloom::detail::cuda {

constexpr int kOwnCuda = CUDA_VERSION / 1000;

// On the loader's path, in NVIDIA's wheel beside ours, and in the toolkit that built einloom. Then
// the same for the other release of CUDA, which a framework may have brought.
inline std::vector<std::string> places_of(const std::string& name, int version_in_cuda_12,
                                          const char* wheel) {
  std::vector<std::string> places;
  for (const int cuda : {kOwnCuda, kOwnCuda == 12 ? 13 : 12}) {
    const std::string file = concat(name, ".so.", version_in_cuda_12 + cuda - 12);
    // Until CUDA 13, each wheel had a folder of its own.
    const std::string folder = cuda == 12 ? wheel : concat("cu", cuda);
    places.insert(places.end(), {file, beside_our_wheel() / "nvidia" / folder / "lib" / file,
                                 EINLOOM_CUDA_LIBRARY_DIR "/" + file});
  }
  return places;
}

inline SharedLibrary open_nvrtc() {
  return {places_of("libnvrtc", 12, "cuda_nvrtc"),
          concat("NVRTC, which JIT compilation needs (pip install 'einloom[cu", kOwnCuda, "]')")};
}

inline SharedLibrary open_cusolver() {
  return {places_of("libcusolver", 11, "cusolver"),
          concat("cuSOLVER, which large factorizations need (pip install 'einloom[cu", kOwnCuda,
                 "]')")};
}

}  // namespace einloom::detail::cuda
