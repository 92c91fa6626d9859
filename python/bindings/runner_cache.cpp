#include "runner_cache.hpp"

#include <algorithm>

namespace einloom::python {
namespace {

// Memory grows with the steps. A few runners stay however many they have.
constexpr std::size_t kMostSteps = 16384;
constexpr std::size_t kLeastRunners = 16;

bool are_equal(nb::handle first, nb::handle second) {
  return first.is(second) || first.equal(second);
}

}  // namespace

CallKey::CallKey(nb::handle expression, nb::handle keywords, nb::handle place, const Views& views,
                 bool with_out)
    : subscripts(expression),
      options(keywords),
      placement(place),
      layouts(views.words()),
      has_out(with_out),
      hash(nb::hash(subscripts)) {
  for (const std::int64_t word : layouts) {
    hash = 1000003 * hash + word;
  }
}

bool CallKey::operator==(const CallKey& other) const {
  return hash == other.hash && has_out == other.has_out &&
         std::ranges::equal(layouts, other.layouts) && are_equal(subscripts, other.subscripts) &&
         are_equal(options, other.options) && are_equal(placement, other.placement);
}

nb::object RunnerCache::find(const CallKey& key) {
  const auto found = index_.find(key);
  if (found == index_.end()) {
    return {};
  }
  order_.splice(order_.begin(), order_, found->second);
  return found->second->runner;
}

void RunnerCache::add(const CallKey& key, nb::object runner) {
  const std::size_t steps =
      std::max<std::size_t>(nb::cast<const Runner&>(runner).plan().path().size(), 1);
  // Freeing a runner can let another thread run, so that waits until the cache is whole again.
  std::list<Entry> outside;
  Entry& entry =
      outside.emplace_back(Entry{key,
                                 nb::make_tuple(key.subscripts, key.options, key.placement),
                                 {key.layouts.begin(), key.layouts.end()},
                                 std::move(runner),
                                 steps});
  entry.key.layouts = entry.layouts;
  if (!index_.emplace(entry.key, outside.begin()).second) {
    return;
  }
  order_.splice(order_.begin(), outside);
  for (steps_ += steps; steps_ > kMostSteps && order_.size() > kLeastRunners;) {
    index_.erase(order_.back().key);
    steps_ -= order_.back().steps;
    outside.splice(outside.end(), order_, std::prev(order_.end()));
  }
}

}  // namespace einloom::python
