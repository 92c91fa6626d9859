#include "plan/plan_cache.hpp"

#include <algorithm>

#include "support/log.hpp"

namespace einloom::detail {

std::size_t PlanCache::Hash::operator()(const PlanRequest& request) const {
  std::size_t hash = request.task->hash ^ request.workspace_limit;
  for (const EnumEntry& entry : EnumTable<PlanPreferenceAttribute>::kEntries) {
    hash = 31 * hash + request.preference.get(static_cast<PlanPreferenceAttribute>(entry.value));
  }
  return 31 * hash + static_cast<std::size_t>(request.preference.math_mode());
}

PlanCache::State PlanCache::find(const PlanRequest& request) {
  const std::lock_guard lock(mutex_);
  const auto found = index_.find(request);
  if (found == index_.end()) {
    return nullptr;
  }
  ++hits_;
  order_.splice(order_.begin(), order_, found->second);
  return *found->second;
}

PlanCache::State PlanCache::find_or_make(const PlanRequest& request) {
  if (request.preference.cache_mode() == CacheMode::None) {
    return make_state(gpu_, request, std::nullopt);
  }
  if (State known = find(request)) {
    return known;
  }
  State made = make_state(gpu_, request, stored_choice(request));
  const std::lock_guard lock(mutex_);
  ++misses_;
  // If another thread was faster, both use its plan, and so tune as one.
  if (const auto found = index_.find(request); found != index_.end()) {
    return *found->second;
  }
  Order added = {made};
  index_.emplace(request, added.begin());
  order_.splice(order_.begin(), added);
  shrink();
  return made;
}

std::optional<KernelChoice> PlanCache::stored_choice(const PlanRequest& request) {
  if (request.preference.autotune_mode() == AutotuneMode::None) {
    return std::nullopt;
  }
  const std::pair key(device(), stored_key(request));
  const std::lock_guard lock(mutex_);
  const auto found = stored_.find(key);
  return found != stored_.end() ? found->second.tuned : std::nullopt;
}

void PlanCache::resize(std::size_t capacity) {
  const std::lock_guard lock(mutex_);
  capacity_ = capacity;
  shrink();
}

PlanCacheInfo PlanCache::info() {
  const std::string own = device();
  const std::lock_guard lock(mutex_);
  const auto loaded = static_cast<std::size_t>(std::count_if(
      stored_.begin(), stored_.end(), [&](const auto& entry) { return entry.first.first == own; }));
  return {capacity_, order_.size(), loaded, stored_.size() - loaded, hits_, misses_};
}

void PlanCache::save(const std::filesystem::path& path) {
  std::unique_lock lock(mutex_);
  Stored all = stored_;
  const Order plans = order_;
  lock.unlock();
  const std::string own = device();
  for (const State& plan : plans) {
    merge(stored_plan(own, plan->request, plan->tuned_choice(), plan->first_kernel), all);
  }
  std::vector<StoredPlan> entries;
  for (auto& [key, entry] : all) {
    entries.push_back(std::move(entry));
  }
  write_plans(path, entries);
}

void PlanCache::load(const std::filesystem::path& path) {
  const std::vector<StoredPlan> entries = read_plans(path);
  log(LogLevel::Info, "read ", entries.size(), " plans from ", path.string());
  const std::string own = device();
  const std::lock_guard lock(mutex_);
  Stored loaded;
  for (const StoredPlan& entry : entries) {
    merge(entry, loaded);
    merge(entry, stored_);
  }
  // A cached plan would hide the file's choice.
  for (auto plan = order_.begin(); plan != order_.end();) {
    const auto found = loaded.find({own, stored_key((*plan)->request)});
    plan = found != loaded.end() && found->second.tuned ? drop(plan) : std::next(plan);
  }
}

// The newer entry wins, unless that would lose a result of tuning.
void PlanCache::merge(StoredPlan plan, Stored& stored) {
  StoredPlan& kept = stored[{plan.device, plan.key}];
  if (plan.tuned || !kept.tuned) {
    kept = std::move(plan);
  }
}

// Partitions of a card have its name, but fewer SMs.
std::string PlanCache::device() const {
  return gpu_ == nullptr ? "cpu"
                         : concat(gpu_->name(), ", sm_", gpu_->model().arch, ", ",
                                  gpu_->model().sm_count, " SMs");
}

PlanCache::Order::iterator PlanCache::drop(Order::iterator plan) {
  index_.erase((*plan)->request);
  return order_.erase(plan);
}

void PlanCache::shrink() {
  while (order_.size() > capacity_) {
    drop(std::prev(order_.end()));
  }
}

}  // namespace einloom::detail
