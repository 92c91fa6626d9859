#include "support/log.hpp"

#include <atomic>
#include <cctype>
#include <cstdio>
#include <mutex>
#include <utility>

#include "support/environment.hpp"

namespace einloom {
namespace {

// Does not go through from_name(), whose error would be logged.
LogLevel level_from_environment() {
  std::string text = detail::environment("EINLOOM_LOG_LEVEL");
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  for (const EnumEntry& entry : EnumTable<LogLevel>::kEntries) {
    if (text == entry.name || text == std::to_string(entry.value)) {
      return static_cast<LogLevel>(entry.value);
    }
  }
  if (!text.empty()) {
    std::fprintf(stderr,
                 "einloom warning: EINLOOM_LOG_LEVEL is \"%s\"; use off, error, warning, info, "
                 "trace, or 0 to 4\n",
                 text.c_str());
  }
  return LogLevel::Off;
}

std::FILE* open_log_file() {
  const std::string path = detail::environment("EINLOOM_LOG_FILE");
  std::FILE* file = path.empty() ? stderr : std::fopen(path.c_str(), "ae");
  if (file == nullptr) {
    std::fprintf(stderr, "einloom warning: cannot write EINLOOM_LOG_FILE, %s\n", path.c_str());
  }
  return file != nullptr ? file : stderr;
}

struct Logger {
  std::atomic<LogLevel> level = level_from_environment();
  std::recursive_mutex mutex;  // a callback may call set_logging()
  LogCallback callback;
  bool in_callback = false;
};

// Never destroyed: static objects may log at any point of exit.
Logger& logger() {
  static Logger& instance = *new Logger;
  return instance;
}

}  // namespace

void set_logging(LogLevel level, LogCallback callback) {
  from_integer<LogLevel>(static_cast<std::int64_t>(level));
  const std::lock_guard lock(logger().mutex);
  logger().callback = std::move(callback);
  logger().level = level;
}

bool detail::logs(LogLevel level) {
  return level <= logger().level.load(std::memory_order_relaxed);
}

void detail::write_log(LogLevel level, std::string_view message) noexcept {
  const std::lock_guard lock(logger().mutex);
  // What a callback's own use of the library would log is dropped, so that it cannot recur.
  if (!logs(level) || std::exchange(logger().in_callback, true)) {
    return;
  }
  try {
    if (const LogCallback callback = logger().callback) {
      callback(level, message);
    } else {
      static std::FILE* const file = open_log_file();
      std::fputs(concat("einloom ", level, ": ", message, '\n').c_str(), file);
      std::fflush(file);
    }
  } catch (...) {
    // A failure to log must not fail the work.
  }
  logger().in_callback = false;
}

}  // namespace einloom
