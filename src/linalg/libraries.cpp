#include "einloom/libraries.hpp"

#include "linalg/lapack.hpp"

#ifdef EINLOOM_CUDA_LIBRARY_DIR
#include "cuda/library_places.hpp"
#endif

namespace einloom {

std::vector<OptionalLibrary> optional_libraries() {
  std::vector<OptionalLibrary> all;
  const auto add = [&](const char* name, detail::SharedLibrary (*open)()) {
    try {
      all.push_back({name, open().path().lexically_normal(), ""});
    } catch (const Error& error) {
      all.push_back({name, "", error.what()});
    }
  };
  add("LAPACK", detail::linalg::open_lapack);
#ifdef EINLOOM_CUDA_LIBRARY_DIR
  add("NVRTC", detail::cuda::open_nvrtc);
  add("cuSOLVER", detail::cuda::open_cusolver);
#endif
  return all;
}

}  // namespace einloom
