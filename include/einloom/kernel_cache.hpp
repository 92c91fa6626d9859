// The user's cache of JIT kernels on disk. docs/plans.md says where it lies and how to bound it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

#include "einloom/export.hpp"

namespace einloom {

struct KernelCacheInfo {
  std::filesystem::path directory;  // empty if the cache is off
  std::size_t kernels = 0;
  std::uintmax_t bytes = 0;
  std::uintmax_t byte_limit = 0;
};

EINLOOM_API KernelCacheInfo kernel_cache_info();

/// Writes all sound entries to one file, whole or not at all, and returns their number.
EINLOOM_API std::size_t export_kernel_cache(const std::filesystem::path& path);

/// Adds the kernels of such a file and returns their number. A damaged file adds none. It holds GPU
/// code, so trust it as you would a program.
EINLOOM_API std::size_t import_kernel_cache(const std::filesystem::path& path);

EINLOOM_API void clear_kernel_cache();

}  // namespace einloom
