// The files of src/kernels, for NVRTC to include from memory.
#pragma once

#include <span>

namespace einloom::detail::cuda {

struct EmbeddedHeader {
  const char* name;
  const char* text;
};

// The build generates this function.
std::span<const EmbeddedHeader> embedded_headers();

}  // namespace einloom::detail::cuda
