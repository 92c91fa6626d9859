// A migration: plan caches of commit 8f9ea0a name a tuned kernel by its description alone.
#pragma once

#include <string_view>

#include "planner/common/kernel_key.hpp"

namespace einloom::detail {

// Text that no kernel of that release had gives a key that names none.
KernelKey key_of_released(std::string_view description);

}  // namespace einloom::detail
