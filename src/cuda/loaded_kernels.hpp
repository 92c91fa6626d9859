// The kernels that are loaded on one GPU.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "cuda/driver.hpp"
#include "cuda/gpu.hpp"

namespace einloom::detail::cuda {

// It keeps its image, to load it again after a reset of the device.
class Kernel {
 public:
  struct Image {
    const char* builtin = nullptr;
    std::string compiled = {};
    int arch = 0;
  };

  Kernel(const PrimaryContext& context, int max_shared_bytes)
      : context_(context), max_shared_bytes_(max_shared_bytes) {}
  Kernel(const Kernel&) = delete;
  ~Kernel();

  // Threads that want one kernel wait for each other, and for no other kernel.
  void prepare(const ScopedContext& scope, const std::function<Image()>& make_image);

  void start(const ScopedContext& scope, const Grid& grid, Stream stream,
             std::array<const void*, 3> parameters);

  // A graph may launch it at any later time.
  bool is_captured() const { return is_captured_; }

 private:
  void load(std::uint64_t epoch);

  const PrimaryContext& context_;
  int max_shared_bytes_;
  std::mutex mutex_;
  std::optional<Image> image_;
  std::atomic<bool> is_captured_ = false;  // of a compiled image
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  std::atomic<std::uint64_t> epoch_ = UINT64_MAX;  // of the function
};

// `arch` is the plan's, which may be older than the card's.
class LoadedKernels {
 public:
  LoadedKernels(const PrimaryContext& context, int device_arch, int max_shared_bytes)
      : context_(context), device_arch_(device_arch), max_shared_bytes_(max_shared_bytes) {}

  // Compiles it if it is not built in. Such a kernel may be unloaded once nobody holds it.
  std::shared_ptr<Kernel> get(const KernelSpec& spec, int arch);

  int max_shared_bytes() const { return max_shared_bytes_; }

 private:
  struct Entry {
    std::shared_ptr<Kernel> kernel;
    std::uint64_t last_request = 0;
  };

  std::vector<std::shared_ptr<Kernel>> take_surplus();

  const PrimaryContext& context_;
  int device_arch_;
  int max_shared_bytes_;
  std::mutex mutex_;
  std::uint64_t requests_ = 0;
  std::map<int, std::map<KernelSpec, Entry>> kernels_;  // by architecture
};

}  // namespace einloom::detail::cuda
