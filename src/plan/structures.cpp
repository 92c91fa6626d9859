#include "plan/structures.hpp"

#include <algorithm>

namespace einloom::detail {
namespace {

constexpr std::size_t kMostStructures = 256;

}  // namespace

std::shared_ptr<Structure> Structures::find_or_add(KernelSpec kernel, const Task& task) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[std::move(kernel)];
  entry.last_request = ++requests_;
  if (!entry.structure) {
    entry.structure = std::make_shared<Structure>();
    entry.structure->first_task = task.hash;
  }
  if (entry.structure->first_task != task.hash) {
    entry.structure->has_several_tasks = true;
  }
  if (entries_.size() > kMostStructures) {
    entries_.erase(std::ranges::min_element(
        entries_, {}, [](const auto& other) { return other.second.last_request; }));
  }
  return entry.structure;
}

}  // namespace einloom::detail
