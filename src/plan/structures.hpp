// What the built-in plans of one context have in common: a kernel that is compiled for a structure
// serves them all, whatever their outer extents and strides.
#pragma once

#include <map>

#include "plan/tuner.hpp"

namespace einloom::detail {

// A compiled kernel that may replace another, once it has been earned.
struct Succession {
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<double> predicted_seconds = 0;  // of those calls
  std::atomic<bool> is_handed_over = false;   // and stays so if it fails to compile
  std::unique_ptr<Tuner> race;  // of the old and the new; set once, by whoever has it handed over
  std::atomic<bool> has_race = false;
};

struct Structure {
  std::size_t first_task;  // its hash
  std::atomic<bool> has_several_tasks = false;
  Succession succession = {};
};

class Structures {
 public:
  std::shared_ptr<Structure> find_or_add(KernelSpec kernel, const Task& task);

 private:
  struct Entry {
    std::shared_ptr<Structure> structure;
    std::uint64_t last_request = 0;
  };

  std::mutex mutex_;
  std::uint64_t requests_ = 0;
  std::map<KernelSpec, Entry> entries_;
};

}  // namespace einloom::detail
