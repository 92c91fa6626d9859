// Source text for NVRTC. It consists of the embedded headers and of numbers from the planner;
// nothing that a user wrote reaches it.
#pragma once

#include <span>
#include <string>

#include "kernels/box_layout.hpp"

namespace einloom::detail::cuda {

constexpr const char* kEntryPoint = "einloom_kernel";

struct EmbeddedHeader {
  const char* name;
  const char* text;
};

// The files of src/kernels. The build generates this function.
std::span<const EmbeddedHeader> embedded_headers();

// A kernel that takes its layout as a launch parameter.
std::string general_source(const kernels::Variant& variant);

// A kernel for one layout.
std::string specialized_source(const kernels::Variant& variant, const kernels::TileLayout& layout);
std::string specialized_source(const kernels::Variant& variant, const kernels::BoxLayout& layout);

}  // namespace einloom::detail::cuda
