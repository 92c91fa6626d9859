// The kernels that are loaded on one GPU.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "cuda/driver.hpp"
#include "planner/launches.hpp"

namespace einloom::detail::cuda {

// Call with the GPU's context current. `arch` is the plan's, which may be older than the card's.
class KernelCache {
 public:
  KernelCache(int device_arch, int max_shared_bytes)
      : device_arch_(device_arch), max_shared_bytes_(max_shared_bytes) {}

  CUfunction builtin(const Variant& variant, int arch);
  CUfunction specialized(const TileLaunch& launch, int arch);

 private:
  using Key = std::pair<std::string, int>;  // source and architecture

  CUfunction find(const Key& key);
  CUfunction load(const Key& key, const char* image, const Variant& variant);

  int device_arch_;
  int max_shared_bytes_;
  std::mutex mutex_;
  std::map<Key, CUfunction> functions_;
};

}  // namespace einloom::detail::cuda
