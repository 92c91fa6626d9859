// Compiled kernels in a folder, one file each. Files appear by rename and carry a checksum, so
// processes need no lock, and whatever is damaged counts as missing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "einloom/kernel_cache.hpp"

namespace einloom::detail::cuda {

class DiskCache {
 public:
  // An empty directory or a limit of 0 turns it off.
  DiskCache(std::filesystem::path directory, std::uintmax_t byte_limit);

  static DiskCache from_environment();

  // A disk that fails these two only costs time, so they log it and do not throw.
  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, const std::string& image) const;

  KernelCacheInfo info() const;
  std::size_t export_to(const std::filesystem::path& path) const;
  std::size_t import_from(const std::filesystem::path& path) const;
  void clear() const;

 private:
  struct File {
    std::filesystem::path path;
    std::uintmax_t bytes;
    std::filesystem::file_time_type used;
    bool is_temporary;
  };

  std::vector<File> files() const;  // only the cache's own, the most recently used first
  std::filesystem::path path_of(std::string_view key) const;
  void create_directory() const;
  void trim() const;

  std::filesystem::path directory_;
  std::uintmax_t byte_limit_;
};

}  // namespace einloom::detail::cuda
