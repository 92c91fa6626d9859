#include "network/reuse.hpp"

#include <numeric>

#include "network/arena.hpp"
#include "network/cutting.hpp"

namespace einloom::detail::network {
namespace {

// By value, whether it changes with the chunk of the index.
std::vector<bool> dependants(const Schedule& schedule, int index) {
  std::vector<bool> found(schedule.values.size());
  for (int input = 0; input < schedule.output(); ++input) {
    found[input] = contains(schedule.values[input].indices, index);
  }
  for (const Step& step : schedule.steps) {
    found[step.d] = found[step.a] || found[step.b.value_or(step.a)];
  }
  return found;
}

// A result of more than `most_kept` bytes is made anew whenever its reader runs.
Schedule hoisted(Schedule schedule, const Indices& first_cuts, double most_kept) {
  Indices of_reader(schedule.values.size());
  for (auto step = schedule.steps.rbegin(); step != schedule.steps.rend(); ++step) {
    step->follows = schedule.bytes(step->d) <= most_kept ? first_cuts[step->d] : of_reader[step->d];
    of_reader[step->a] = of_reader[step->b.value_or(step->a)] = step->follows;
  }
  std::ranges::stable_sort(schedule.steps, std::greater(), &Step::follows);
  return schedule;
}

}  // namespace

void order_cuts(Schedule& schedule) {
  std::vector<std::pair<int, std::vector<bool>>> waiting;
  for (const Cut& cut : schedule.cuts()) {
    waiting.emplace_back(cut.index, dependants(schedule, cut.index));
  }
  // Of the steps that no earlier cut repeats.
  std::vector<double> work(schedule.values.size());
  for (const Step& step : schedule.steps) {
    work[step.d] = work_of(schedule, step);
  }
  while (!waiting.empty()) {
    const auto next = std::ranges::min_element(waiting, {}, [&](const auto& cut) {
      return std::pair(schedule.network->indices[cut.first].in_output,
                       std::inner_product(work.begin(), work.end(), cut.second.begin(), 0.0));
    });
    for (std::size_t value = 0; value < work.size(); ++value) {
      work[value] = next->second[value] ? 0 : work[value];
    }
    schedule.order_of_cuts.push_back(next->first);
    waiting.erase(next);
  }
}

void hoist_steps(Schedule& schedule, double limit, bool nests) {
  const std::vector<Cut> cuts = schedule.cuts();
  Indices first_cuts(schedule.values.size(), kOnce);
  for (int number = static_cast<int>(cuts.size()); number-- > 0;) {
    const std::vector<bool> changes = dependants(schedule, cuts[number].index);
    for (std::size_t value = 0; value < changes.size(); ++value) {
      first_cuts[value] = changes[value] ? (nests ? number : 0) : first_cuts[value];
    }
  }
  for (double most_kept = limit; !cuts.empty() && most_kept >= std::max(limit / 0x1p16, 1.0);
       most_kept /= 4) {
    if (Schedule other = hoisted(schedule, first_cuts, most_kept);
        place_intermediates(other) <= limit) {
      schedule = std::move(other);
      return;
    }
  }
}

}  // namespace einloom::detail::network
