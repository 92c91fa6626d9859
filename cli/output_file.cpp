#include "output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "einloom/error.hpp"

namespace einloom::cli {
namespace {

namespace fs = std::filesystem;

// A device or a pipe has no old contents to keep, and must not be renamed over.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

bool write_all(int file, std::initializer_list<std::string_view> parts) {
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const ssize_t written = write(file, part.data(), part.size());
      if (written < 0 && errno != EINTR) {
        return false;
      }
      part.remove_prefix(written < 0 ? 0 : written);
    }
  }
  return true;
}

mode_t permissions_for(const fs::path& path) {
  struct stat old {};
  if (stat(path.c_str(), &old) == 0) {
    return old.st_mode & 0777;
  }
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

const char* volatile unfinished_file = nullptr;

void remove_unfinished_file(int signal) {
  if (unfinished_file != nullptr) {
    unlink(unfinished_file);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : name_(path), target_(path) {
  if (is_stream(path)) {
    return;
  }
  std::error_code error;
  target_ = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) {
    fail(error.value());
  }
  if (fs::is_directory(target_, error)) {
    fail(EISDIR);
  }
  if (access(target_.parent_path().c_str(), W_OK) != 0 ||
      (fs::exists(target_, error) && access(target_.c_str(), W_OK) != 0)) {
    fail(errno);
  }
}

void OutputFile::replace_with(std::initializer_list<std::string_view> parts) const {
  if (is_stream(target_)) {
    const int file = open(target_.c_str(), O_WRONLY);
    if (file < 0 || !write_all(file, parts) || close(file) != 0) {
      fail(errno);
    }
    return;
  }
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, remove_unfinished_file) == SIG_IGN) {
      std::signal(signal, SIG_IGN);
    }
  }
  std::string temporary = target_.parent_path() / ".einloom-XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) {
    fail(errno);
  }
  unfinished_file = temporary.c_str();
  fchmod(file, permissions_for(target_));
  int error = write_all(file, parts) && fsync(file) == 0 ? 0 : errno;
  if ((close(file) != 0 && error == 0) ||
      (error == 0 && std::rename(temporary.c_str(), target_.c_str()) != 0)) {
    error = errno;
  }
  if (error != 0) {
    unlink(temporary.c_str());
  }
  unfinished_file = nullptr;
  if (error != 0) {
    fail(error);
  }
}

void OutputFile::fail(int error) const {
  throw Error(Status::IoError,
              "cannot write " + name_.string() + ": " + std::generic_category().message(error));
}

}  // namespace einloom::cli
