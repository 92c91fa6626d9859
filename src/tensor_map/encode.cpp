#include "cuda/gpu.hpp"
#include "einloom/tensor_map.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace einloom {

TensorMap TensorMapBuilder::encode(const Context& context, const void* address) const {
  const detail::cuda::Gpu* gpu = detail::Access::gpu(context);
  if (gpu == nullptr) {
    detail::fail(Status::ArchMismatch, "tensor maps need a GPU, but the context is the CPU");
  }
  return gpu->encode(*this, address);
}

}  // namespace einloom
