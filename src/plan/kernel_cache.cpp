#include "einloom/kernel_cache.hpp"

#include "cuda/disk_cache.hpp"

namespace einloom {

using detail::cuda::DiskCache;

KernelCacheInfo kernel_cache_info() { return DiskCache::from_environment().info(); }

std::size_t export_kernel_cache(const std::filesystem::path& path) {
  return DiskCache::from_environment().export_to(path);
}

std::size_t import_kernel_cache(const std::filesystem::path& path) {
  return DiskCache::from_environment().import_from(path);
}

void clear_kernel_cache() { DiskCache::from_environment().clear(); }

}  // namespace einloom
