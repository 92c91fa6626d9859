// The runners of earlier calls, with the least recently used dropped first. The GIL guards it.
#pragma once

#include <list>
#include <unordered_map>

#include "runner.hpp"

namespace einloom::python {

// All that decides a call's runner.
struct CallKey {
  nb::handle subscripts;
  nb::handle options;
  nb::handle placement;
  std::span<const std::int64_t> layouts;
  bool has_out;
  std::size_t hash;

  CallKey(nb::handle expression, nb::handle keywords, nb::handle place, const Views& views,
          bool with_out);

  bool operator==(const CallKey& other) const;
};

class RunnerCache {
 public:
  // A Runner, or a null object.
  nb::object find(const CallKey& key);

  void add(const CallKey& key, nb::object runner);

 private:
  struct Entry {
    CallKey key;  // of the next two
    nb::tuple objects;
    Integers layouts;
    nb::object runner;
    std::size_t steps;
  };

  struct Hash {
    std::size_t operator()(const CallKey& key) const { return key.hash; }
  };

  std::list<Entry> order_;  // the most recently used first
  std::unordered_map<CallKey, std::list<Entry>::iterator, Hash> index_;
  std::size_t steps_ = 0;
};

}  // namespace einloom::python
