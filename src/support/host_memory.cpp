#include "support/host_memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <optional>
#include <string>

namespace einloom::detail {
namespace {

// Without a key, the number that the file starts with.
std::optional<std::size_t> number_in(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

std::size_t read_available_bytes() {
  const std::size_t of_system =
      1024 * number_in("/proc/meminfo", "MemAvailable:").value_or(SIZE_MAX / 1024);
  const std::optional<std::size_t> limit = number_in("/sys/fs/cgroup/memory.max");
  if (!limit) {
    return of_system;
  }
  const std::size_t used = number_in("/sys/fs/cgroup/memory.stat", "anon").value_or(0);
  return std::min(of_system, *limit - std::min(used, *limit));
}

}  // namespace

std::size_t available_host_bytes() {
  static std::atomic<std::time_t> read_at = 0;
  static std::atomic<std::size_t> bytes = 0;
  if (const std::time_t now = std::time(nullptr); now != read_at) {
    bytes = read_available_bytes();
    read_at = now;
  }
  return bytes;
}

}  // namespace einloom::detail
