#include "network/layout.hpp"

#include <array>

namespace einloom::detail::network {
namespace {

// Elements in a run that is long enough for whole sectors and vector accesses.
constexpr double kGoodRun = 16;
// A prediction takes tens of microseconds, or hundreds.
constexpr double kLeastBytesToPredict = 16 << 20;
constexpr std::size_t kMostPredicted = 48;

template <class Keep>
Indices those(Indices indices, Keep keep) {
  std::erase_if(indices, [&](int index) { return !keep(index); });
  return indices;
}

Indices joined(Indices outer, const Indices& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

// What is easiest to write: the larger input's order, within all that the other one adds.
Indices order_of_writer(const Schedule& schedule, const Step& step) {
  const int other = step.b.value_or(step.a);
  const bool a_leads = schedule.bytes(step.a) >= schedule.bytes(other);
  const Indices& large = schedule.values[a_leads ? step.a : other].indices;
  const Indices& small = schedule.values[a_leads ? other : step.a].indices;
  return those(joined(those(small, [&](int index) { return !contains(large, index); }), large),
               [&](int index) { return contains(schedule.values[step.d].indices, index); });
}

// Orders that the reader takes in long runs, the likeliest to be best first.
std::array<Indices, 3> orders_for_reader(const Schedule& schedule, const Step& reader, int value) {
  const Indices& own = schedule.values[value].indices;
  const Indices& result = schedule.values[reader.d].indices;
  const Indices partner =
      reader.b ? schedule.values[reader.a == value ? *reader.b : reader.a].indices : Indices{};
  const Indices kept = those(result, [&](int index) { return contains(own, index); });
  const Indices batch = those(kept, [&](int index) { return contains(partner, index); });
  const Indices free = those(kept, [&](int index) { return !contains(partner, index); });
  const Indices summed = joined(
      those(own, [&](int index) { return !contains(result, index) && !contains(partner, index); }),
      those(partner, [&](int index) { return contains(own, index) && !contains(result, index); }));

  std::array<Indices, 3> orders = {joined(joined(batch, summed), free),
                                   joined(joined(batch, free), summed), joined(summed, kept)};
  const double free_run = schedule.volume(free);
  const double width = std::min(free_run, schedule.volume(result) / schedule.volume(kept));
  const int innermost = result.empty() ? kNoIndex : result.back();
  if (contains(batch, innermost) && width <= 4) {
    std::swap(orders[0], orders[2]);
  } else if (schedule.volume(summed) >= (contains(free, innermost) && free_run >= kGoodRun
                                             ? schedule.volume(own)
                                             : std::min(kGoodRun, free_run))) {
    std::swap(orders[0], orders[1]);
  }
  return orders;
}

}  // namespace

void choose_layouts(Schedule& schedule) {
  for (const Step& step : schedule.steps) {
    if (schedule.is_intermediate(step.d)) {
      schedule.values[step.d].indices = order_of_writer(schedule, step);
    }
  }
  // From the output back, as only its layout is given.
  for (auto reader = schedule.steps.rbegin(); reader != schedule.steps.rend(); ++reader) {
    for (const int value : {reader->a, reader->b.value_or(0)}) {
      if (schedule.is_intermediate(value)) {
        schedule.values[value].indices = orders_for_reader(schedule, *reader, value)[0];
      }
    }
  }
}

void refine_layouts(Schedule& schedule, const PredictSeconds& predict) {
  std::vector<const Step*> writers(schedule.values.size());
  std::vector<std::pair<int, const Step*>> large;
  for (std::size_t i = 0; i < schedule.steps.size(); ++i) {
    if (schedule.group_ending_at(i).size() != 1) {
      continue;
    }
    const Step& step = schedule.steps[i];
    writers[step.d] = &step;
    for (const int value : {step.b.value_or(0), step.a}) {
      if (writers[value] != nullptr && schedule.bytes(value) >= kLeastBytesToPredict) {
        large.emplace_back(value, &step);
      }
    }
  }
  std::ranges::reverse(large);
  std::stable_sort(large.begin(), large.end(), [&](const auto& left, const auto& right) {
    return schedule.bytes(left.first) > schedule.bytes(right.first);
  });
  large.resize(std::min(large.size(), kMostPredicted));
  for (const auto& [value, reader] : large) {
    Indices& order = schedule.values[value].indices;
    std::vector<Indices> tried = {order, order_of_writer(schedule, *writers[value])};
    for (Indices& other : orders_for_reader(schedule, *reader, value)) {
      tried.push_back(std::move(other));
    }
    auto best = tried.begin();
    double to_beat = 0;
    for (auto next = tried.begin(); next != tried.end(); ++next) {
      if (std::find(tried.begin(), next, *next) != next) {
        continue;
      }
      order = *next;
      if (const double seconds = predict(*writers[value]) + predict(*reader);
          next == tried.begin() || seconds < to_beat) {
        best = next;
        to_beat = 0.98 * seconds;
      }
    }
    order = *best;
  }
}

}  // namespace einloom::detail::network
