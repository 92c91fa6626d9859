#include "planner/families.hpp"

#include <array>

// Each is the name of its two folders, and of the namespace in which its family.cpp defines
// kFamily.
// clang-format off
#define EINLOOM_FAMILIES(FAMILY) \
  FAMILY(small)                  \
  FAMILY(tile)                   \
  FAMILY(pedantic)               \
  FAMILY(box)                    \
  FAMILY(fused)                  \
  FAMILY(coupling)               \
  FAMILY(sliced)                 \
  FAMILY(integer)                \
  FAMILY(ragged)
// clang-format on

#define EINLOOM_DECLARE(name)  \
  namespace name {             \
  extern const Family kFamily; \
  }
#define EINLOOM_LIST(name) &name::kFamily,

namespace einloom::detail {

EINLOOM_FAMILIES(EINLOOM_DECLARE)

std::span<const Family* const> families() {
  static constexpr std::array kAll = {EINLOOM_FAMILIES(EINLOOM_LIST)};
  return kAll;
}

}  // namespace einloom::detail
