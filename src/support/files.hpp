#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace einloom::detail {

// Both throw Error with the path and the reason.
std::string read_file(const std::filesystem::path& path);

// Whole or not at all, through a file beside it whose name has kTemporaryMark. A symbolic link is
// followed, and permissions are kept.
void replace_file(const std::filesystem::path& path, std::string_view contents);

constexpr std::string_view kTemporaryMark = ".partial-";

// 128-bit FNV-1a in hexadecimal. It tells contents apart and finds damage; it resists no forgery.
std::string digest(std::string_view bytes);

constexpr std::size_t kDigestLength = 32;

}  // namespace einloom::detail
