#pragma once

#include "cuda/driver.hpp"
#include "einloom/tensor_map.hpp"

namespace einloom::detail::cuda {

// The driver's own verdict, with none of the builder's checks. Call with a context current.
CUresult encode_unchecked(const TensorMapBuilder& map, const void* address, TensorMap& encoded);

TensorMap encode_tensor_map(const TensorMapBuilder& map, const void* address, int gpu_arch);

}  // namespace einloom::detail::cuda
