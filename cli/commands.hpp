// The subcommands. Each prints to stdout and throws Error for bad input.
#pragma once

#include "options.hpp"

namespace einloom::cli {

constexpr const char* kDefaultPlanCache = "einloom-plans.json";

void run_command(const Options& options);
void plan_command(const Options& options);
void bench_command(const Options& options);
void tune_command(Options options);
void info_command();
void cache_info_command();

}  // namespace einloom::cli
