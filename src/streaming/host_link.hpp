// Copies between strided tensors on the host and packed ones on a device.
#pragma once

#include <memory>

#include "cuda/gpu.hpp"

namespace einloom::detail::streaming {

// The same order of modes in memory, without gaps. A broadcast mode stays one.
TensorDescriptor packed_like(const TensorDescriptor& tensor);

// Those of packed_like(tensor), and the longest stretch of them that is contiguous in `tensor`.
std::size_t packed_bytes(const TensorDescriptor& tensor);
std::size_t run_bytes(const TensorDescriptor& tensor);

// Both return when the copy is done. Without a GPU, the device's memory is the host's.
void upload(const cuda::Gpu* gpu, void* packed, const void* host, const TensorDescriptor& tensor);
void download(const cuda::Gpu* gpu, void* host, const void* packed, const TensorDescriptor& tensor);

// A stream that no other call uses, and pinned memory for its copies. Pinning is slow, so lanes are
// kept for later calls.
struct Lane {
  const cuda::Gpu* gpu;
  std::uint64_t epoch;
  Stream stream;
  char* staging;

  void finish() const;
};

std::shared_ptr<const Lane> take_lane(const cuda::Gpu* gpu);

}  // namespace einloom::detail::streaming
