// What tests need around the library: a folder, a record of the log, and threads.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <mutex>
#include <thread>

#include "einloom/log.hpp"

namespace einloom::test {

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = testing::TempDir() + "einloom-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
      throw std::runtime_error("cannot create " + name);
    }
    path_ = name;
  }

  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

class LogRecord {
 public:
  explicit LogRecord(LogLevel level = LogLevel::Info) {
    set_logging(level, [this](LogLevel, std::string_view message) {
      const std::lock_guard lock(mutex_);
      messages_.emplace_back(message);
    });
  }

  LogRecord(const LogRecord&) = delete;
  LogRecord& operator=(const LogRecord&) = delete;
  ~LogRecord() { set_logging(LogLevel::Off); }

  std::ptrdiff_t count(std::string_view text) {
    const std::lock_guard lock(mutex_);
    return std::count_if(messages_.begin(), messages_.end(), [&](const std::string& message) {
      return message.find(text) != std::string::npos;
    });
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

// Calls work(0) to work(count - 1) at the same time, and waits for them.
inline void on_threads(int count, const std::function<void(int)>& work) {
  std::latch ready(count);
  std::vector<std::jthread> threads(count);
  for (int i = 0; i < count; ++i) {
    threads[i] = std::jthread([&, i] {
      ready.arrive_and_wait();
      EXPECT_NO_THROW(work(i));
    });
  }
}

}  // namespace einloom::test
