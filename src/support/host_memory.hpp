#pragma once

#include <cstddef>

namespace einloom::detail {

// What the system and this process's control group could still give, as read within the last
// second. Linux grants more than that, and kills the process that uses it.
std::size_t available_host_bytes();

}  // namespace einloom::detail
