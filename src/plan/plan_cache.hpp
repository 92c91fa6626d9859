// A context's plans, by value, with the least recently used dropped first.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <unordered_map>

#include "plan/plan_cache_file.hpp"
#include "plan/plan_state.hpp"

namespace einloom::detail {

class PlanCache {
 public:
  using State = std::shared_ptr<const PlanState>;

  explicit PlanCache(const cuda::Gpu* gpu) : gpu_(gpu) {}

  // No lock is held while a plan is made, so threads plan and compile at the same time.
  State find_or_make(const PlanRequest& request);

  // Null if it is not there, which does not count as a miss.
  State find(const PlanRequest& request);

  Structures& structures() { return structures_; }

  void resize(std::size_t capacity);
  PlanCacheInfo info();
  void save(const std::filesystem::path& path);
  void load(const std::filesystem::path& path);

 private:
  using Order = std::list<State>;  // the most recently used first
  using Stored = std::map<std::pair<std::string, std::string>, StoredPlan>;  // by device and key

  struct Hash {
    std::size_t operator()(const PlanRequest& request) const;
  };

  static void merge(StoredPlan plan, Stored& stored);
  std::string device() const;
  std::optional<KernelChoice> stored_choice(const PlanRequest& request);
  Order::iterator drop(Order::iterator plan);
  void shrink();

  const cuda::Gpu* gpu_;
  std::mutex mutex_;
  std::size_t capacity_ = 8192;
  Order order_;
  std::unordered_map<PlanRequest, Order::iterator, Hash> index_;
  Stored stored_;
  Structures structures_;
  std::uint64_t hits_ = 0;
  std::uint64_t misses_ = 0;
};

}  // namespace einloom::detail
