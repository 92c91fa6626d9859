#pragma once

#include <functional>
#include <string_view>

#include "einloom/enums.hpp"
#include "einloom/export.hpp"

namespace einloom {

/// Called on the thread that has something to say, one call at a time. What it throws is ignored.
using LogCallback = std::function<void(LogLevel level, std::string_view message)>;

/// Overrides EINLOOM_LOG_LEVEL for the whole process. Without a callback, messages go to the file
/// that EINLOOM_LOG_FILE names, or else to stderr. The former callback is not called after this
/// returns.
EINLOOM_API void set_logging(LogLevel level, LogCallback callback = {});

}  // namespace einloom
