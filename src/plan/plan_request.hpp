#pragma once

#include <memory>
#include <string>

#include "einloom/plan_preference.hpp"
#include "planner/common/kernel_key.hpp"
#include "problem/task.hpp"

namespace einloom::detail {

// All that a plan depends on, beside its device. It compares by value.
struct PlanRequest {
  std::shared_ptr<const Task> task;
  PlanPreference preference;
  std::size_t workspace_limit;

  bool operator==(const PlanRequest& other) const {
    return preference == other.preference && workspace_limit == other.workspace_limit &&
           (task == other.task ||
            (task->signature == other.task->signature && task->is_gauged == other.task->is_gauged));
  }
};

// A plan's main kernel, as a file keeps it. Ranks may change between releases, so the key decides.
struct KernelChoice {
  int rank = 0;
  KernelKey key;
  std::string kernel;  // for people
};

}  // namespace einloom::detail
