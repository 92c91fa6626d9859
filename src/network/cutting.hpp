#pragma once

#include "network/schedule.hpp"

namespace einloom::detail::network {

// A last chunk that is shorter needs plans of its own, for each combination of such indices.
constexpr std::size_t kMostRaggedCuts = 3;

void cut_as_given(Schedule& schedule, const std::vector<SlicedMode>& modes);

// Cuts further indices until the intermediates fit and there are enough portions, places them, and
// returns their bytes. Throws, with the least limit that would do, if 2^32 portions are too few.
std::size_t cut_to_fit(Schedule& schedule, std::size_t memory_limit, std::uint64_t min_slices);

}  // namespace einloom::detail::network
