#include "support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>

#include "support/fail.hpp"

namespace einloom::detail {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail_on(const char* action, const fs::path& path, int error) {
  fail(Status::IoError, "cannot ", action, ' ', path.string(), ": ",
       std::generic_category().message(error));
}

bool write_all(const File& file, std::string_view contents) {
  return file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
         std::fflush(file.get()) == 0;
}

fs::path past_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, ignored); ++i) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) {
    fail_on("read", path, errno);
  }
  constexpr std::size_t kChunk = 1 << 16;
  std::string contents;
  for (std::size_t count = kChunk; count == kChunk;) {
    const std::size_t start = contents.size();
    contents.resize(start + kChunk);
    count = std::fread(&contents[start], 1, kChunk, file.get());
    contents.resize(start + count);
  }
  if (std::ferror(file.get()) != 0) {
    fail_on("read", path, errno);
  }
  return contents;
}

void replace_file(const fs::path& path, std::string_view contents) {
  struct stat former {};
  const bool exists = stat(path.c_str(), &former) == 0;
  if (exists && !S_ISREG(former.st_mode)) {
    // A pipe or a device cannot be replaced.
    if (const File file(std::fopen(path.c_str(), "wbe")); !write_all(file, contents)) {
      fail_on("write", path, errno);
    }
    return;
  }
  const fs::path target = past_links(path);
  const std::string temporary =
      concat(target.string(), kTemporaryMark, getpid(), '-', std::random_device()());
  const File file(std::fopen(temporary.c_str(), "wbxe"));
  if (file && exists) {
    fchmod(fileno(file.get()), former.st_mode & ACCESSPERMS);
  }
  if (!write_all(file, contents) || fsync(fileno(file.get())) != 0 ||
      std::rename(temporary.c_str(), target.c_str()) != 0) {
    const int error = errno;
    unlink(temporary.c_str());
    fail_on("write", path, error);
  }
}

std::string digest(std::string_view bytes) {
  __extension__ using Wide = unsigned __int128;
  constexpr Wide kPrime = (Wide{1} << 88) + 0x13B;
  Wide hash = (Wide{0x6C62272E07BB0142} << 64) + 0x62B821756295C58D;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * kPrime;
  }
  std::string text(kDigestLength, '0');
  for (auto digit = text.rbegin(); digit != text.rend(); ++digit, hash >>= 4) {
    *digit = "0123456789abcdef"[static_cast<int>(hash & 15)];
  }
  return text;
}

}  // namespace einloom::detail
