#pragma once

#include "einloom/streaming.hpp"

namespace einloom::detail::streaming {

// So much of the chunks does not count against a memory limit, so that a limit of 0 can be met.
constexpr std::size_t kFreeChunkBytes = 4 << 20;

std::int64_t run_streamed(const Context& context, const Expression& expression,
                          const std::vector<InputView>& inputs, const OutputView& output,
                          NetworkOptions options, const RunOptions& run, const Forecast& forecast,
                          std::size_t free_chunk_bytes);

}  // namespace einloom::detail::streaming
