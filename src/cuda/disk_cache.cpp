#include "cuda/disk_cache.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "support/environment.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace einloom::detail::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kDefaultByteLimit = std::uintmax_t{256} << 20;
constexpr std::string_view kSuffix = ".kernel";
constexpr std::string_view kEntryHeading = "einloom kernel 1\n";
constexpr std::string_view kArchiveName = "einloom kernels ";
constexpr std::string_view kArchiveHeading = "einloom kernels 1\n";
// No writer takes this long, so such a temporary file is that of a process which was killed.
constexpr std::chrono::hours kLongestWrite{1};

// A heading, each part after a line with its length, and the digest of all that.
std::string sealed(std::string_view heading, const std::vector<std::string_view>& parts) {
  std::string bytes(heading);
  for (const std::string_view part : parts) {
    append_all(bytes, part.size(), '\n', part);
  }
  return bytes + digest(bytes);
}

std::optional<std::vector<std::string_view>> unsealed(std::string_view heading,
                                                      std::string_view bytes) {
  if (bytes.size() < heading.size() + kDigestLength || !bytes.starts_with(heading)) {
    return std::nullopt;
  }
  std::string_view rest = bytes.substr(0, bytes.size() - kDigestLength);
  if (!bytes.ends_with(digest(rest))) {
    return std::nullopt;
  }
  std::vector<std::string_view> parts;
  for (rest.remove_prefix(heading.size()); !rest.empty();) {
    std::size_t length = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), length);
    rest.remove_prefix(end - rest.data());
    if (error != std::errc() || !rest.starts_with('\n') || length >= rest.size()) {
      return std::nullopt;
    }
    parts.push_back(rest.substr(1, length));
    rest.remove_prefix(1 + length);
  }
  return parts;
}

struct Entry {
  std::string_view key;
  std::string_view image;
};

std::optional<Entry> parse_entry(std::string_view bytes) {
  const auto parts = unsealed(kEntryHeading, bytes);
  return parts && parts->size() == 2 ? std::optional(Entry{(*parts)[0], (*parts)[1]})
                                     : std::nullopt;
}

// Empty if it is missing; another process may remove a file at any time.
std::string read_entry(const fs::path& path) {
  try {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) ? read_file(path) : "";
  } catch (const Error&) {
    return "";
  }
}

fs::path default_directory() {
  if (const fs::path caches = environment("XDG_CACHE_HOME"); caches.is_absolute()) {
    return caches / "einloom" / "kernels";
  }
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache" / "einloom" / "kernels";
}

}  // namespace

DiskCache::DiskCache(fs::path directory, std::uintmax_t byte_limit)
    : directory_(byte_limit != 0 ? std::move(directory) : fs::path()), byte_limit_(byte_limit) {}

DiskCache DiskCache::from_environment() {
  std::uintmax_t limit = kDefaultByteLimit;
  if (const std::string text = environment("EINLOOM_KERNEL_CACHE_BYTES"); !text.empty()) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
    if (error != std::errc() || end != text.data() + text.size()) {
      reject("EINLOOM_KERNEL_CACHE_BYTES is \"", text, "\"; it must be a whole number of bytes");
    }
  }
  const fs::path named = environment("EINLOOM_KERNEL_CACHE_DIR");
  return {named.empty() ? default_directory() : named, limit};
}

std::optional<std::string> DiskCache::find(const std::string& key) const {
  const fs::path path = path_of(key);
  const std::string bytes = directory_.empty() ? "" : read_entry(path);
  const std::optional<Entry> entry = parse_entry(bytes);
  if (!entry || entry->key != key) {
    if (!bytes.empty()) {
      log(LogLevel::Warning, "the cached kernel ", path.string(), " is damaged, and is not used");
    }
    return std::nullopt;
  }
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return std::string(entry->image);
}

void DiskCache::store(const std::string& key, const std::string& image) const {
  const std::string bytes = sealed(kEntryHeading, {key, image});
  if (directory_.empty() || bytes.size() > byte_limit_) {
    return;
  }
  try {
    create_directory();
    replace_file(path_of(key), bytes);
  } catch (const Error& error) {
    log(LogLevel::Warning, "a kernel is not kept on disk: ", error.what());
  }
  trim();
}

KernelCacheInfo DiskCache::info() const {
  KernelCacheInfo info{directory_, 0, 0, byte_limit_};
  for (const File& file : files()) {
    info.kernels += file.is_temporary ? 0 : 1;
    info.bytes += file.bytes;
  }
  return info;
}

std::size_t DiskCache::export_to(const fs::path& path) const {
  std::vector<std::string> entries;
  for (const File& file : files()) {
    if (std::string bytes = read_entry(file.path); !file.is_temporary && parse_entry(bytes)) {
      entries.push_back(std::move(bytes));
    }
  }
  replace_file(path, sealed(kArchiveHeading, {entries.begin(), entries.end()}));
  return entries.size();
}

std::size_t DiskCache::import_from(const fs::path& path) const {
  const std::string bytes = read_file(path);
  if (!bytes.starts_with(kArchiveName)) {
    fail(Status::IoError, path.string(), " is no exported kernel cache");
  }
  if (bytes.size() >= kArchiveHeading.size() && !bytes.starts_with(kArchiveHeading)) {
    fail(Status::NotSupported, path.string(), " has a later format than this release reads");
  }
  const auto entries = unsealed(kArchiveHeading, bytes);
  if (!entries || !std::all_of(entries->begin(), entries->end(), [](std::string_view entry) {
        return parse_entry(entry).has_value();
      })) {
    fail(Status::IoError, path.string(), " is damaged or incomplete");
  }
  if (directory_.empty()) {
    fail(Status::NotSupported,
         "the kernel cache is off; set EINLOOM_KERNEL_CACHE_DIR, and "
         "EINLOOM_KERNEL_CACHE_BYTES above 0");
  }
  std::uintmax_t needed = 0;
  for (const std::string_view entry : *entries) {
    needed += entry.size();
  }
  if (needed > byte_limit_) {
    fail(Status::NotSupported, path.string(), " holds ", needed, " bytes of kernels, but ",
         "EINLOOM_KERNEL_CACHE_BYTES allows ", byte_limit_);
  }
  create_directory();
  for (const std::string_view entry : *entries) {
    replace_file(path_of(parse_entry(entry).value_or(Entry{}).key), entry);
  }
  trim();
  return entries->size();
}

void DiskCache::clear() const {
  for (const File& file : files()) {
    if (std::error_code error; !fs::remove(file.path, error) && error) {
      fail(Status::IoError, "cannot remove ", file.path.string(), ": ", error.message());
    }
  }
}

std::vector<DiskCache::File> DiskCache::files() const {
  std::vector<File> found;
  std::error_code error;
  for (fs::directory_iterator next(directory_, error); !error && next != fs::directory_iterator();
       next.increment(error)) {
    const std::string name = next->path().filename().string();
    if (name.find_first_not_of("0123456789abcdef") != kDigestLength) {
      continue;
    }
    const std::string ending = name.substr(kDigestLength);
    std::error_code no_size;
    std::error_code no_time;
    const File file{next->path(), next->file_size(no_size), next->last_write_time(no_time),
                    ending.starts_with(concat(kSuffix, kTemporaryMark))};
    if ((ending == kSuffix || file.is_temporary) && !no_size && !no_time) {
      found.push_back(file);
    }
  }
  std::sort(found.begin(), found.end(),
            [](const File& left, const File& right) { return left.used > right.used; });
  return found;
}

fs::path DiskCache::path_of(std::string_view key) const {
  return directory_ / concat(digest(key), kSuffix);
}

// For the user alone, as it holds code.
void DiskCache::create_directory() const {
  fs::path reached;
  for (const fs::path& part : directory_) {
    mkdir((reached /= part).c_str(), S_IRWXU);
  }
}

void DiskCache::trim() const {
  const auto abandoned = fs::file_time_type::clock::now() - kLongestWrite;
  std::uintmax_t total = 0;
  for (const File& file : files()) {
    const bool is_dead = file.is_temporary && file.used < abandoned;
    total += is_dead ? 0 : file.bytes;
    if (std::error_code ignored; is_dead || total > byte_limit_) {
      fs::remove(file.path, ignored);
    }
  }
}

}  // namespace einloom::detail::cuda
