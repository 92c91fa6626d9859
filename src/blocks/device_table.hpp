// What the ragged kernels read on a GPU beside the tensors.
#pragma once

#include <atomic>
#include <mutex>
#include <span>

#include "cuda/gpu.hpp"

namespace einloom::detail::blocks {

// A plan's table. It stays until exit once a CUDA graph refers to it, as the graph may outlive the
// plan.
class DeviceTable {
 public:
  DeviceTable(const cuda::Gpu& gpu, std::vector<std::uint32_t> words);
  ~DeviceTable();
  DeviceTable(const DeviceTable&) = delete;
  DeviceTable& operator=(const DeviceTable&) = delete;

  // For a launch on that stream. After a reset of the device, the table is uploaded again.
  const void* address(Stream stream) const;

  std::size_t bytes() const { return words_.size() * sizeof(words_[0]); }

 private:
  void upload() const;

  const cuda::Gpu& gpu_;
  std::vector<std::uint32_t> words_;
  mutable std::mutex mutex_;
  mutable void* memory_ = nullptr;
  mutable std::uint64_t epoch_ = 0;
  mutable bool is_captured_ = false;
};

// The caller may change the host's array as soon as this returns.
void upload_pointers(const cuda::Gpu& gpu, void* destination, std::span<const void* const> pointers,
                     Stream stream);

}  // namespace einloom::detail::blocks
