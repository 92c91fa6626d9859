// The subcommands. Each prints to stdout and throws Error for bad input.
#pragma once

#include <string>
#include <vector>

#include "einloom/einloom.hpp"

namespace einloom::cli {

struct Options {
  std::string subscripts;
  std::vector<std::string> inputs;
  std::string output;
  std::string cases;
  std::string extents;
  std::string dtype = "f64";
  std::string device;  // empty: a GPU if there is one
  std::string math = "default";
  std::string algorithm = "default";
  int arch = 0;
  int kernel_rank = 0;
  bool jit = false;
  bool json = false;

  DataType type() const { return from_name<DataType>(dtype); }

  Context context() const {
    return device.empty() ? Context() : Context(from_name<Backend>(device));
  }

  PlanPreference preference() const {
    return PlanPreference()
        .set_math_mode(from_name<MathMode>(math))
        .set_algorithm(from_name<Algorithm>(algorithm))
        .set_gpu_arch(arch)
        .set_kernel_rank(kernel_rank)
        .set_jit_mode(jit ? JitMode::Default : JitMode::None);
  }
};

void run_command(const Options& options);
void plan_command(const Options& options);
void bench_command(const Options& options);
void info_command();

}  // namespace einloom::cli
