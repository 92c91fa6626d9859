#pragma once

#include "network/schedule.hpp"

namespace einloom::detail::network {

// A last chunk that is shorter needs plans of its own, for each combination of such indices.
constexpr std::size_t kMostRaggedCuts = 3;

void cut_as_given(Schedule& schedule, const std::vector<SlicedMode>& modes);

// Into about so many pieces, by index. Those that prove needless are taken back later.
void cut_as_found(Schedule& schedule, const std::vector<double>& pieces);

// Cuts further indices until the intermediates fit and there are enough portions, places them, and
// returns their bytes. Throws, with the least limit that would do, if no cuts are enough.
std::size_t cut_to_fit(Schedule& schedule, std::size_t memory_limit, std::uint64_t min_slices,
                       bool nests);

// What a limit leaves for the intermediates of a network that is cut. A step with few outputs needs
// some scratch to spread its sum over a GPU.
double beside_scratch(double limit);

// In operations of a GPU: of one run of a step, and of all steps in all portions.
double work_of(const Schedule& schedule, const Step& step);
double work_of(const Schedule& schedule);

}  // namespace einloom::detail::network
