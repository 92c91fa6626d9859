#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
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
class PlanCache;
struct Access;
struct MathSettings;
}  // namespace detail

/// The release, as "major.minor.patch".
EINLOOM_API std::string version();

struct PlanCacheInfo {
  std::size_t capacity = 0;
  std::size_t plans = 0;
  std::size_t loaded_entries = 0;   // from files, for this device; they do not count as plans
  std::size_t foreign_entries = 0;  // likewise for other devices: saved again, but never used
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
};

/// A device to compute on, its math settings, and a cache of plans. It is cheap to copy, copies
/// share both, threads may use it at once, and plans and buffers may outlive it.
class EINLOOM_API Context {
 public:
  /// The first GPU if it is usable, else the CPU.
  Context();

  /// Throws Error, with the reason, if that device cannot be used.
  explicit Context(Backend backend, int ordinal = 0);

  // Declared so that a move copies, and leaves its source usable.
  Context(const Context&) = default;
  Context& operator=(const Context&) = default;

  Backend backend() const;
  std::string device_name() const;

  /// 10 * major + minor of the GPU; 0 on the CPU.
  int gpu_arch() const;

  /// The memory that the host could give within the last second, or all that the GPU has.
  std::size_t available_bytes() const;

  /// Waits for the work queued on `stream`.
  void synchronize(Stream stream = nullptr) const;

  /// For later plans whose PlanPreference does not set its own. docs/math.md has the effects.
  void set_math_mode(MathMode mode) const;
  void set_deterministic_mode(DeterministicMode mode) const;
  void set_emulation_strategy(EmulationStrategy strategy) const;
  void set_mantissa_bits(int bits) const;

  MathMode math_mode() const;
  DeterministicMode deterministic_mode() const;
  EmulationStrategy emulation_strategy() const;
  int mantissa_bits() const;

  /// The cache starts with room for 8192 plans, and drops the least recently used. 0 turns it off.
  void resize_plan_cache(std::size_t capacity) const;
  PlanCacheInfo plan_cache_info() const;

  /// Writes the cached plans and all loaded entries. The file is replaced whole or not at all.
  void save_plan_cache(const std::filesystem::path& path) const;

  /// Adds a file's entries, or throws and adds none. Plans made later skip the tuning that it
  /// holds.
  void load_plan_cache(const std::filesystem::path& path) const;

 private:
  friend struct detail::Access;
  explicit Context(const detail::cuda::Gpu* gpu);

  const detail::cuda::Gpu* gpu_;
  std::shared_ptr<detail::PlanCache> plans_;
  std::shared_ptr<detail::MathSettings> math_;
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
    std::uint64_t epoch;
    EINLOOM_API void operator()(void* memory) const noexcept;
  };

  std::unique_ptr<void, Release> memory_;
  std::size_t size_;
};

}  // namespace einloom
