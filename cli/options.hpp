// The command line, as it was given and as the library takes it.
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
  std::string shapes;
  std::string optimize = "auto";
  double effort = 1;
  bool svg = false;
  std::string checkpoint;
  std::string against;
  std::string dtype = "f64";
  std::string device;  // empty: a GPU if there is one
  std::string math = "default";
  std::string deterministic_mode = "deterministic";
  std::string emulation_strategy = "default";
  std::string algorithm = "default";
  std::string autotune_mode;  // empty: incremental if there is a plan cache
  std::string cache_mode = "pedantic";
  std::string workspace_limit;
  std::string plan_cache;
  int incremental_count = PlanPreference().incremental_count();
  int mantissa_bits = 0;
  int arch = 0;
  int kernel_rank = 0;
  bool jit = false;
  bool json = false;

  DataType type() const { return from_name<DataType>(dtype); }

  Context context() const;  // with the plan cache loaded
  PlanPreference preference() const;
  std::size_t workspace_bytes() const;
  NetworkOptions network() const;
};

}  // namespace einloom::cli
