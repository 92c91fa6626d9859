#include "network/arena.hpp"

#include <cmath>
#include <numeric>

namespace einloom::detail::network {
namespace {

// Whole cache lines are faster; the least that kernels need keeps tiny limits within reach.
double padded(double bytes) {
  const double unit = bytes >= 4096 ? 256 : 16;
  return std::ceil(bytes / unit) * unit;
}

template <class Iterator>
std::vector<Gap> gaps_between(Iterator begin, Iterator end, std::size_t first_step,
                              std::size_t last_step, const Schedule& schedule, std::size_t limit) {
  std::vector<std::pair<std::size_t, std::size_t>> taken;
  for (; begin != end; ++begin) {
    if (begin->first_step <= last_step && first_step <= begin->last_step) {
      const std::size_t offset = schedule.values[begin->value].offset;
      taken.emplace_back(offset, offset + static_cast<std::size_t>(begin->bytes));
    }
  }
  std::sort(taken.begin(), taken.end());
  taken.emplace_back(limit, limit);
  std::vector<Gap> gaps;
  std::size_t free_from = 0;
  for (const auto& [from, to] : taken) {
    if (from > free_from) {
      gaps.push_back({free_from, from - free_from});
    }
    free_from = std::max(free_from, to);
  }
  return gaps;
}

// The lowest gap that holds it, for each in turn.
double place_in_order(const std::vector<Lifetime>& lifetimes, Schedule& schedule) {
  double top = 0;
  for (auto next = lifetimes.begin(); next != lifetimes.end(); ++next) {
    const std::vector<Gap> gaps = gaps_between(lifetimes.begin(), next, next->first_step,
                                               next->last_step, schedule, SIZE_MAX);
    const auto gap = std::find_if(gaps.begin(), gaps.end(), [&](const Gap& free) {
      return static_cast<double>(free.bytes) >= next->bytes;
    });
    schedule.values[next->value].offset = gap->offset;
    top = std::max(top, static_cast<double>(gap->offset) + next->bytes);
  }
  return top;
}

}  // namespace

std::vector<Lifetime> lifetimes_of(const Schedule& schedule) {
  const std::size_t last = schedule.steps.size() - 1;
  std::vector<std::size_t> written(schedule.values.size());
  const std::size_t first_repeated = std::ranges::count(schedule.steps, kOnce, &Step::follows);
  std::vector<Lifetime> lifetimes;
  for (std::size_t i = 0; i <= last; ++i) {
    const Step& step = schedule.steps[i];
    written[step.d] = i;
    std::size_t end_of_group = i;
    while (schedule.steps[end_of_group].is_inner) {
      ++end_of_group;
    }
    for (const int value : {step.a, step.b.value_or(0)}) {
      if (!schedule.is_intermediate(value) || schedule.steps[written[value]].is_inner) {
        continue;
      }
      // These two kinds carry over from one portion to the next.
      const bool is_sum = value == schedule.sum && schedule.has_portions;
      const bool is_hoisted = schedule.steps[written[value]].follows > step.follows;
      lifetimes.push_back({value, is_sum ? first_repeated : written[value],
                           is_hoisted ? last : end_of_group, padded(schedule.bytes(value))});
    }
  }
  return lifetimes;
}

std::vector<double> live_bytes(const Schedule& schedule, const std::vector<Lifetime>& lifetimes) {
  std::vector<double> live(schedule.steps.size());
  for (const Lifetime& lifetime : lifetimes) {
    for (std::size_t step = lifetime.first_step; step <= lifetime.last_step; ++step) {
      live[step] += lifetime.bytes;
    }
  }
  return live;
}

double place_intermediates(Schedule& schedule) {
  std::vector<Lifetime> lifetimes = lifetimes_of(schedule);
  const std::vector<double> live = live_bytes(schedule, lifetimes);
  const double least = *std::max_element(live.begin(), live.end());
  if (least > 0x1p56) {
    return least;
  }
  // The largest first is mostly best, but in a chain of growing results it leaves gaps.
  const std::vector<Lifetime> by_time = lifetimes;
  std::stable_sort(
      lifetimes.begin(), lifetimes.end(),
      [](const Lifetime& left, const Lifetime& right) { return left.bytes > right.bytes; });
  const double top = place_in_order(lifetimes, schedule);
  if (top == least) {
    return top;
  }
  const double other = place_in_order(by_time, schedule);
  return other <= top ? other : place_in_order(lifetimes, schedule);
}

std::vector<Gap> gaps_during(std::size_t step, const Schedule& schedule,
                             const std::vector<Lifetime>& lifetimes, std::size_t limit) {
  return gaps_between(lifetimes.begin(), lifetimes.end(), step, step, schedule, limit);
}

}  // namespace einloom::detail::network
