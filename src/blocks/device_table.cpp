#include "blocks/device_table.hpp"

#include <list>

namespace einloom::detail::blocks {

DeviceTable::DeviceTable(const cuda::Gpu& gpu, std::vector<std::uint32_t> words)
    : gpu_(gpu), words_(std::move(words)) {
  upload();
}

DeviceTable::~DeviceTable() {
  if (!is_captured_) {
    gpu_.release(memory_, epoch_);
  }
}

void DeviceTable::upload() const {
  const std::uint64_t epoch = gpu_.epoch();
  void* memory = gpu_.allocate(bytes());
  try {
    gpu_.upload(memory, words_.data(), bytes());
  } catch (...) {
    gpu_.release(memory, epoch);
    throw;
  }
  memory_ = memory;
  epoch_ = epoch;
}

const void* DeviceTable::address(Stream stream) const {
  const std::lock_guard lock(mutex_);
  if (gpu_.epoch() != epoch_) {
    upload();
  }
  is_captured_ = is_captured_ || gpu_.is_capturing(stream);
  return memory_;
}

// The driver stages a copy from pageable memory before it returns, but a graph reads it on each
// replay.
void upload_pointers(const cuda::Gpu& gpu, void* destination, std::span<const void* const> pointers,
                     Stream stream) {
  thread_local std::vector<const void*> pageable;
  std::vector<const void*>* source = &pageable;
  if (gpu.is_capturing(stream)) {
    static std::mutex mutex;
    static auto& kept = *new std::list<std::vector<const void*>>;
    const std::lock_guard lock(mutex);
    source = &kept.emplace_back();
  }
  source->assign(pointers.begin(), pointers.end());
  gpu.copy_on(stream, destination, source->data(), pointers.size_bytes());
}

}  // namespace einloom::detail::blocks
