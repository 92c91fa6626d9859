// A family's built-in kernels as a constant, so that the tests can instantiate each on the host.
#pragma once

#include <array>

namespace einloom::detail {

template <class Variant, std::size_t Room>
struct VariantList {
  std::array<Variant, Room> entries{};
  std::size_t count = 0;

  constexpr void push_back(const Variant& variant) { entries.at(count++) = variant; }
  constexpr const Variant* begin() const { return entries.data(); }
  constexpr const Variant* end() const { return begin() + count; }
  constexpr std::size_t size() const { return count; }
  constexpr const Variant& operator[](std::size_t index) const { return entries.at(index); }
};

}  // namespace einloom::detail
