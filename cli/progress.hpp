#pragma once

#include <string>
#include <vector>

#include "cases.hpp"
#include "options.hpp"

namespace einloom::cli {

// On stderr: one line that rewrites itself on a terminal, and a line per step in a log.
void show_progress(const std::string& text);
void show_progress(std::size_t index, std::size_t count, const std::string& text);

// Bars, which a log gets once per tenth.
Progress slice_bar();
SearchProgress search_bar();

std::vector<Plan> plan_with_progress(const Context& context, const Options& options,
                                     const std::vector<Case>& cases);

}  // namespace einloom::cli
