#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "einloom/enums.hpp"
#include "einloom/export.hpp"

struct CUstream_st;

namespace einloom {

/// The same type as cudaStream_t and CUstream. The CPU back end has no streams: it finishes its
/// work before it returns.
using Stream = CUstream_st*;

namespace detail {
namespace cuda {
class Gpu;
}
struct Access;
}  // namespace detail

/// The release, as "major.minor.patch".
EINLOOM_API std::string version();

/// A device to compute on. It is cheap to copy, and plans and buffers may outlive it.
class EINLOOM_API Context {
 public:
  /// The first GPU if it is usable, else the CPU.
  Context();

  /// Throws Error, with the reason, if that device cannot be used.
  explicit Context(Backend backend, int ordinal = 0);

  Backend backend() const;
  std::string device_name() const;

  /// 10 * major + minor of the GPU; 0 on the CPU.
  int gpu_arch() const;

  /// Waits for the work queued on `stream`.
  void synchronize(Stream stream = nullptr) const;

 private:
  friend struct detail::Access;
  const detail::cuda::Gpu* gpu_ = nullptr;
};

/// Uninitialized memory on a context's device, for programs that have no allocator of their own.
class EINLOOM_API Buffer {
 public:
  Buffer(const Context& context, std::size_t bytes);

  void* data() const { return memory_.get(); }
  std::size_t size() const { return memory_ ? size_ : 0; }

  /// Both are ordered after the work on the default stream, and return when the copy is done.
  void copy_from_host(const void* source, std::size_t bytes);
  void copy_to_host(void* destination, std::size_t bytes) const;

 private:
  struct Release {
    const detail::cuda::Gpu* gpu;
    EINLOOM_API void operator()(void* memory) const noexcept;
  };

  std::unique_ptr<void, Release> memory_;
  std::size_t size_;
};

}  // namespace einloom
