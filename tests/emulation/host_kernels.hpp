// The kernels' real source, compiled for the host.
#pragma once

#include "planner/launches.hpp"

namespace einloom::emulation {

// The built-in variants, and a few of the odd shapes that only the JIT makes.
bool has_host_kernel(const detail::Variant& variant);

void launch(const detail::TileLaunch& tile, const kernels::Arguments& arguments);
void launch(const detail::FinishLaunch& finish, const kernels::Arguments& arguments);

}  // namespace einloom::emulation
