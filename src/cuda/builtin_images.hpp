// The kernels that are compiled with the library. tools/build_images.cpp generates the table.
#pragma once

#include <span>
#include <string_view>

namespace einloom::detail::cuda {

// sm_80 is also kept as PTX, which the driver translates for cards that have no image of their own.
constexpr int kPortableArch = 80;

struct BuiltinImage {
  std::string_view name;  // of its KernelSpec
  int arch;
  bool ptx;
  const char* data;
};

std::span<const BuiltinImage> builtin_images();

}  // namespace einloom::detail::cuda
