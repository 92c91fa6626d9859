#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace einloom::cli {

// A file that is replaced whole or not at all.
class OutputFile {
 public:
  // Throws now, before any long work, if the file cannot be written.
  explicit OutputFile(const std::filesystem::path& path);

  void replace_with(std::initializer_list<std::string_view> parts) const;

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path name_;
  std::filesystem::path target_;  // past any symbolic link
};

}  // namespace einloom::cli
