// The plan cache as a file. docs/plans.md describes the format.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "plan/plan_request.hpp"

namespace einloom::detail {

struct StoredPlan {
  std::string device;
  std::string key;  // equal for equal requests
  std::optional<KernelChoice> tuned;
  std::string text;  // the whole entry, with any fields that this release does not know
};

std::string stored_key(const PlanRequest& request);

// `kernel` is that of a plan that is not tuned.
StoredPlan stored_plan(const std::string& device, const PlanRequest& request,
                       const std::optional<KernelChoice>& tuned, const std::string& kernel);

// Throws, with the path and the cause, unless the whole file is sound.
std::vector<StoredPlan> read_plans(const std::filesystem::path& path);

void write_plans(const std::filesystem::path& path, const std::vector<StoredPlan>& plans);

}  // namespace einloom::detail
