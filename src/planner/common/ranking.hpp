// What the searches of all kernel families share.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace einloom::detail {

// How widely kernels are searched for. It never changes the order of summation.
enum class Effort {
  Quick,  // microseconds, for the best built-in kernel alone
  Thorough,
  Patient,
};

// Candidates are large, so each is moved only once.
template <class Candidate>
std::vector<Candidate> fastest_first(std::vector<Candidate> candidates,
                                     std::size_t most = SIZE_MAX) {
  std::vector<std::size_t> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
    return std::pair(candidates[left].predicted_seconds, left) <
           std::pair(candidates[right].predicted_seconds, right);
  });
  order.resize(std::min(most, order.size()));
  std::vector<Candidate> sorted;
  sorted.reserve(order.size());
  for (const std::size_t index : order) {
    sorted.push_back(std::move(candidates[index]));
  }
  return sorted;
}

}  // namespace einloom::detail
