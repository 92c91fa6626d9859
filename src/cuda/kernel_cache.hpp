// The kernels that are loaded on one GPU.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "cuda/driver.hpp"
#include "planner/launches.hpp"

namespace einloom::detail::cuda {

struct Kernel {
  CUfunction function = nullptr;
  bool may_start_early =
      false;  // it waits for the kernel before it; see wait_for_earlier_kernels()
};

// Call with the GPU's context current. `arch` is the plan's, which may be older than the card's.
class KernelCache {
 public:
  KernelCache(int device_arch, int max_shared_bytes)
      : device_arch_(device_arch), max_shared_bytes_(max_shared_bytes) {}

  Kernel builtin(const Variant& variant, int arch);
  Kernel specialized(const Variant& variant, std::string source, int arch);

 private:
  using Key = std::pair<std::string, int>;  // source and architecture

  std::optional<Kernel> find(const Key& key);
  Kernel load(const Key& key, const char* image, int image_arch, const Variant& variant);

  int device_arch_;
  int max_shared_bytes_;
  std::mutex mutex_;
  std::map<Key, Kernel> kernels_;
};

}  // namespace einloom::detail::cuda
