#include "npz.hpp"

#include <fcntl.h>
#include <minizip/unzip.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <memory>

#include "npy.hpp"

namespace einloom::cli {
namespace {

namespace fs = std::filesystem;

void check_zip(bool is_sound) {
  if (!is_sound) {
    reject("it is no .npz archive, or a damaged one");
  }
}

StoredArray read_entry(unzFile archive, const std::string& name, std::size_t size) {
  check_zip(unzOpenCurrentFile(archive) == UNZ_OK);
  const auto read = [&](char* bytes, std::size_t count) {
    std::size_t done = 0;
    for (int got = 1; done < count && got != 0; done += got) {
      got = unzReadCurrentFile(archive, bytes + done, std::min(count - done, std::size_t{1} << 30));
      check_zip(got >= 0);
    }
    return done;
  };
  StoredArray array = read_npy(name, {read, size});
  // This compares the checksum.
  check_zip(unzCloseCurrentFile(archive) == UNZ_OK);
  return array;
}

std::vector<StoredArray> read_archive(const std::string& path,
                                      const std::optional<std::string>& wanted) {
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(path.c_str()), unzClose);
  unz_global_info64 whole{};
  check_zip(archive && unzGetGlobalInfo64(archive.get(), &whole) == UNZ_OK);
  std::vector<StoredArray> arrays;
  const std::string prefix = path + ':';
  std::string names;
  for (std::uint64_t i = 0; i < whole.number_entry; ++i) {
    unz_file_info64 entry{};
    std::array<char, 1 << 16> text{};
    check_zip((i == 0 || unzGoToNextFile(archive.get()) == UNZ_OK) &&
              unzGetCurrentFileInfo64(archive.get(), &entry, text.data(), text.size(), nullptr, 0,
                                      nullptr, 0) == UNZ_OK);
    std::string name = text.data();
    name.resize(name.size() - (name.ends_with(".npy") ? 4 : 0));
    names += (i == 0 ? "" : ", ") + name;
    if (wanted.value_or(name) != name) {
      continue;
    }
    try {
      arrays.push_back(read_entry(archive.get(), prefix + name, entry.uncompressed_size));
    } catch (const Error& error) {
      throw Error(error.status(), "array " + name + ": " + error.what());
    }
  }
  if (arrays.empty()) {
    reject(names.empty() ? "it has no arrays" : "it has no such array, but these: " + names);
  }
  return arrays;
}

std::shared_ptr<char> map_file(const std::string& path, std::size_t size) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (start == MAP_FAILED) {
    return nullptr;
  }
  return {static_cast<char*>(start), [size](char* mapped) { munmap(mapped, size); }};
}

std::vector<StoredArray> read_file(const std::string& argument) {
  std::error_code error;
  // The name of a file or of an array may have colons too.
  for (std::size_t colon = argument.find(':');
       colon != std::string::npos && !fs::exists(argument, error);
       colon = argument.find(':', colon + 1)) {
    if (fs::is_regular_file(argument.substr(0, colon), error)) {
      return read_archive(argument.substr(0, colon), argument.substr(colon + 1));
    }
  }
  std::ifstream file(argument, std::ios::binary);
  if (!file || fs::is_directory(argument, error)) {
    throw Error(Status::IoError, std::generic_category().message(file ? EISDIR : errno));
  }
  const std::size_t size = fs::file_size(argument, error);
  if (!error && file.peek() == 'P') {
    return read_archive(argument, std::nullopt);
  }
  const auto read = [&](char* bytes, std::size_t count) {
    return static_cast<std::size_t>(file.read(bytes, static_cast<std::streamsize>(count)).gcount());
  };
  if (error) {
    return {read_npy(argument, {read, std::nullopt})};
  }
  return {read_npy(argument, {read, size, [&] { return map_file(argument, size); }})};
}

}  // namespace

std::vector<StoredArray> read_arrays(const std::string& argument) {
  try {
    return read_file(argument);
  } catch (const Error& error) {
    throw Error(error.status(), "cannot read " + argument + ": " + error.what());
  }
}

}  // namespace einloom::cli
