#pragma once

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <string>
#include <vector>

#include "support/fail.hpp"

namespace einloom::detail {

// Of the library or the program that holds this function.
inline std::filesystem::path folder_of_code(void* function) {
  Dl_info found{};
  return dladdr(function, &found) != 0 ? std::filesystem::path(found.dli_fname).parent_path() : "";
}

// Where pip has put other packages, if this is the library of a wheel.
inline std::filesystem::path beside_our_wheel() {
  return folder_of_code(reinterpret_cast<void*>(&folder_of_code)) / "..";
}

// A library opened at run time. It is never closed: plans may be destroyed at any point of exit.
class SharedLibrary {
 public:
  // Opens the first of `names` that loads.
  SharedLibrary(const std::vector<std::string>& names, std::string_view purpose) {
    std::string reason;
    for (const std::string& name : names) {
      handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) {
        return;
      }
      const char* error = dlerror();  // NOLINT(concurrency-mt-unsafe): per thread in glibc
      reason = reason.empty() ? error : reason;
    }
    fail(Status::NotSupported, "cannot load ", purpose, ": ", reason);
  }

  std::filesystem::path path() const {
    const link_map* map = nullptr;
    return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
  }

  bool has(const char* name) const { return dlsym(handle_, name) != nullptr; }

  template <class Function>
  Function find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) {
      fail(Status::NotSupported, "an installed library is too old: it lacks ", name);
    }
    return reinterpret_cast<Function>(symbol);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace einloom::detail

// Declares `member` as the function `name` of the SharedLibrary `library`. The second level of
// expansion picks up the versioned names that NVIDIA's headers define as macros.
#define EINLOOM_IMPORT(member, name) EINLOOM_IMPORT_EXPANDED(member, name)
#define EINLOOM_IMPORT_EXPANDED(member, name) \
  decltype(&::name) member = library.find<decltype(&::name)>(#name)
