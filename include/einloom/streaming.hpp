// Operands that stay in the host's memory. docs/networks.md has the details.
#pragma once

#include "einloom/einsum.hpp"
#include "einloom/network.hpp"

namespace einloom {

/// Called once before the work starts, with a rough figure for its time.
using Forecast = std::function<void(double seconds)>;

/// Evaluates an expression on the context's device, for inputs and an output in the host's memory.
/// They pass through the device in chunks, so they may be larger than it. The memory limit covers
/// the chunks and the workspace. Returns when the output is written, with the result of
/// NetworkPlan::run().
EINLOOM_API std::int64_t einsum_from_host(const Context& context, const Expression& expression,
                                          const std::vector<InputView>& inputs,
                                          const OutputView& output, NetworkOptions options = {},
                                          const RunOptions& run = {},
                                          const Forecast& forecast = {});

}  // namespace einloom
