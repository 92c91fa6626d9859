// A kernel's identity. Its source follows from this alone, so it also names the kernel among the
// built-in images and in the cache on disk.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace einloom::detail {

struct KernelSpec {
  struct Argument {
    std::string_view name;
    std::uint32_t value;

    template <class Value>
    Argument(std::string_view called, Value given)
        : name(called), value(static_cast<std::uint32_t>(given)) {}

    // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm of clang-tidy 14
    auto operator<=>(const Argument&) const = default;
  };

  // All text is literal, so nothing that a user wrote reaches a compiler.
  std::string_view header;
  std::string_view entry;
  std::vector<Argument> arguments;
  std::vector<std::uint32_t> constant_layout = {};  // of a JIT kernel; empty for a built-in one
  bool has_open_sizes = false;  // so it takes the whole layout as a parameter too

  bool is_specialized() const { return !constant_layout.empty(); }

  // One line, without the layout.
  std::string name() const;

  // kernels/common/entry.cuh describes it.
  std::string source() const;

  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm of clang-tidy 14
  auto operator<=>(const KernelSpec&) const = default;
};

}  // namespace einloom::detail
