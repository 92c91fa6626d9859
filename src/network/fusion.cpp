#include "network/fusion.hpp"

#include "problem/group.hpp"

namespace einloom::detail::network {
namespace {

// Smaller intermediates stay in a cache anyway. Weighing a group takes about 0.1 ms, so a network
// of many steps weighs only those with larger ones.
constexpr double kLeastBytes = 2 << 20;
constexpr double kLeastBytesAmongMany = 16 << 20;
constexpr std::size_t kManySteps = 32;

// With more arithmetic, an intermediate's trip through memory costs less than the tile kernels
// gain.
constexpr double kMostTermsPerElement = 256;

// The gain is only predicted.
constexpr double kLeastGain = 1.05;

// A reader with a longer sum is a matrix product, which needs the layout that was chosen for it.
constexpr double kMostTermsOfFusedReader = 64;

constexpr std::size_t kMostStepsWithConstant = 5;

constexpr int kNoStep = -1;

bool is_fusable(const Schedule& schedule, const Step& step) {
  const DataType type = schedule.values[step.d].type;
  return step.b && !is_16_bit(type) && !is_integer(type) && schedule.values[step.a].type == type &&
         schedule.values[*step.b].type == type &&
         std::ranges::none_of(schedule.indices_of(step), [&](int index) {
           return schedule.is_blocked[index] ||
                  schedule.network->indices[index].extent % schedule.chunks[index] != 0;
         });
}

bool makes_large_value(const Schedule& schedule, const Step& writer) {
  return schedule.is_intermediate(writer.d) &&
         schedule.bytes(writer.d) >=
             (schedule.steps.size() > kManySteps ? kLeastBytesAmongMany : kLeastBytes) &&
         is_fusable(schedule, writer);
}

bool may_join(const Schedule& schedule, const Step& writer, const Step& reader) {
  return makes_large_value(schedule, writer) &&
         schedule.volume(schedule.indices_of(writer)) +
                 schedule.volume(schedule.indices_of(reader)) <=
             kMostTermsPerElement * schedule.volume(schedule.values[writer.d].indices);
}

// Goes through the steps in order. Each may stay alone, or take in the step that makes an operand,
// or that step's whole group.
class Fuser {
 public:
  Fuser(Schedule& schedule, const FusionModel& model)
      : schedule_(schedule),
        model_(model),
        has_constant_(has_sparse_constant(schedule)),
        writers_(schedule.values.size(), kNoStep),
        readers_(schedule.values.size(), kNoStep) {
    for (int i = 0; i < std::ssize(schedule.steps); ++i) {
      const Step& step = schedule.steps[i];
      writers_[step.d] = readers_[step.a] = readers_[step.b.value_or(step.a)] = i;
    }
  }

  double run() {
    for (int i = 0; i < std::ssize(schedule_.steps); ++i) {
      choices_.push_back(best_choice(i));
    }
    reorder_steps();
    return choices_.back().seconds;
  }

 private:
  struct Choice {
    Indices members;  // steps, the last of them the step itself
    double seconds;   // with all the steps that they depend on
    bool is_group = false;
  };

  std::vector<Step> steps_of(const Indices& members) const {
    std::vector<Step> steps;
    steps.reserve(members.size());
    for (const int member : members) {
      steps.push_back(schedule_.steps[member]);
    }
    return steps;
  }

  double seconds_before(std::span<const Step> group) const {
    double seconds = 0;
    for (const int value : inputs_of(group)) {
      seconds += schedule_.is_intermediate(value) ? choices_[writers_[value]].seconds : 0;
    }
    return seconds;
  }

  // The steps that may come along with an operand: none, its writer, or that one's group.
  std::vector<Indices> ways_to_take(int value, int reader) const {
    std::vector<Indices> ways = {{}};
    const int writer = schedule_.is_intermediate(value) ? writers_[value] : kNoStep;
    if (writer != kNoStep && schedule_.steps[writer].follows == schedule_.steps[reader].follows &&
        may_join(schedule_, schedule_.steps[writer], schedule_.steps[reader])) {
      ways.push_back({writer});
      if (choices_[writer].members.size() > 1) {
        ways.push_back(choices_[writer].members);
      }
    }
    return ways;
  }

  // All groups that end with this step and have at most so many.
  std::vector<Indices> subtrees(int number, std::size_t most) const {
    const Step& step = schedule_.steps[number];
    std::vector<Indices> found = {{}};
    for (const int value : {step.a, *step.b}) {
      const int writer = schedule_.is_intermediate(value) ? writers_[value] : kNoStep;
      if (most > 1 && writer != kNoStep && schedule_.steps[writer].follows == step.follows &&
          is_fusable(schedule_, schedule_.steps[writer])) {
        for (Indices before : std::vector(found)) {
          const std::size_t taken = before.size();
          for (const Indices& more :
               taken + 1 < most ? subtrees(writer, most - 1 - taken) : std::vector<Indices>()) {
            before.resize(taken);
            before.insert(before.end(), more.begin(), more.end());
            found.push_back(before);
          }
        }
      }
    }
    for (Indices& members : found) {
      members.push_back(number);
    }
    return found;
  }

  // A sparse constant saves arithmetic, so its groups are weighed whatever their intermediates are.
  std::vector<Indices> groups_ending_with(int number) const {
    const Step& step = schedule_.steps[number];
    std::vector<Indices> groups;
    if (has_constant_) {
      groups = subtrees(number, kMostStepsWithConstant);
      std::erase_if(groups, [&](const Indices& members) {
        return std::ranges::none_of(inputs_of(steps_of(members)), [&](int value) {
          return is_sparse_constant(schedule_, value);
        });
      });
    }
    for (const Indices& with_a : ways_to_take(step.a, number)) {
      for (const Indices& with_b : ways_to_take(*step.b, number)) {
        Indices members = with_a;
        members.insert(members.end(), with_b.begin(), with_b.end());
        members.push_back(number);
        if (members.size() > 1 && members.size() <= Group::kMostSteps) {
          groups.push_back(std::move(members));
        }
      }
    }
    return groups;
  }

  // The steps from this value on that keep the index.
  int steps_until_summed(int value, int index) const {
    int count = 0;
    for (; count < 2 * Group::kMostSteps && readers_[value] != kNoStep &&
           contains(schedule_.values[value].indices, index);
         ++count) {
      value = schedule_.steps[readers_[value]].d;
    }
    return count;
  }

  // What the group's largest input lacks goes innermost, since a box has that whole. Of those, the
  // modes that are summed soonest come last, so that the next group has them in its box too.
  Indices own_layout(std::span<const Step> group) const {
    const int result = group.back().d;
    const Indices& kept = schedule_.values[result].indices;
    const int largest =
        std::ranges::max(inputs_of(group), {}, [&](int value) { return schedule_.bytes(value); });
    Indices order = schedule_.values[largest].indices;
    std::erase_if(order, [&](int index) { return !contains(kept, index); });
    Indices added = kept;
    std::erase_if(added, [&](int index) { return contains(order, index); });
    std::ranges::stable_sort(added, std::greater(),
                             [&](int index) { return steps_until_summed(result, index); });
    order.insert(order.end(), added.begin(), added.end());
    return order;
  }

  bool feeds_a_product(int value) const {
    const Step& reader = schedule_.steps[readers_[value]];
    return schedule_.volume(schedule_.indices_of(reader)) >
           kMostTermsOfFusedReader * schedule_.volume(schedule_.values[reader.d].indices);
  }

  bool has_few_modes(std::span<const Step> group) const {
    Indices all;
    for (const int value : inputs_of(group)) {
      const Indices& own = schedule_.values[value].indices;
      std::ranges::copy_if(own, std::back_inserter(all),
                           [&](int index) { return !contains(all, index); });
    }
    return all.size() <= Group::kMostModes;
  }

  Choice best_choice(int number) {
    const Step& step = schedule_.steps[number];
    const double alone = model_.alone(step) + seconds_before(std::span(&step, 1));
    Choice best{{number}, alone};
    if (!is_fusable(schedule_, step)) {
      return best;
    }
    Indices& layout = schedule_.values[step.d].indices;
    const Indices given = layout;
    Indices best_layout = given;
    for (Indices& members : groups_ending_with(number)) {
      const std::vector<Step> group = steps_of(members);
      if (!has_few_modes(group)) {
        continue;
      }
      layout =
          schedule_.is_intermediate(step.d) && !feeds_a_product(step.d) ? own_layout(group) : given;
      const std::optional<double> own = model_.together(group);
      if (const double seconds = kLeastGain * own.value_or(0) + seconds_before(group);
          own && seconds < best.seconds) {
        best = {std::move(members), seconds, true};
        best_layout = layout;
      }
    }
    layout = best_layout;
    return best;
  }

  void reorder_steps() {
    std::vector<bool> is_inner(choices_.size());
    std::vector<Step> reversed;
    for (std::size_t i = choices_.size(); i-- > 0;) {
      if (is_inner[i]) {
        continue;
      }
      for (auto member = choices_[i].members.rbegin(); member != choices_[i].members.rend();
           ++member) {
        is_inner[*member] = *member != static_cast<int>(i);
        reversed.push_back(schedule_.steps[*member]);
        reversed.back().is_inner = is_inner[*member];
        reversed.back().ends_group = !is_inner[*member] && choices_[i].is_group;
      }
    }
    schedule_.steps.assign(reversed.rbegin(), reversed.rend());
  }

  Schedule& schedule_;
  const FusionModel& model_;
  bool has_constant_;
  Indices writers_;  // by value
  Indices readers_;
  std::vector<Choice> choices_;
};

}  // namespace

bool has_large_intermediate(const Schedule& schedule) {
  return std::ranges::any_of(schedule.steps,
                             [&](const Step& step) { return makes_large_value(schedule, step); });
}

bool has_steps_to_join(const Schedule& schedule) {
  std::vector<const Step*> writers(schedule.values.size());
  return std::ranges::any_of(schedule.steps, [&](const Step& reader) {
    writers[reader.d] = &reader;
    return std::ranges::any_of(inputs_of(std::span(&reader, 1)), [&](int value) {
      return writers[value] != nullptr && may_join(schedule, *writers[value], reader);
    });
  });
}

bool is_sparse_constant(const Schedule& schedule, int value) {
  return schedule.values[value].nonzeros &&
         std::ranges::all_of(schedule.network->inputs[value], [&](int index) {
           return index == kNoIndex ||
                  schedule.chunks[index] == schedule.network->indices[index].extent;
         });
}

bool has_sparse_constant(const Schedule& schedule) {
  return std::ranges::any_of(schedule.values,
                             [](const Value& value) { return value.nonzeros != nullptr; });
}

double fuse_steps(Schedule& schedule, const FusionModel& model) {
  return Fuser(schedule, model).run();
}

Indices inputs_of(std::span<const Step> group) {
  Indices inputs;
  const auto add = [&](int value) {
    if (std::ranges::find(group, value, &Step::d) == group.end()) {
      inputs.push_back(value);
    }
  };
  for (const Step& step : group) {
    add(step.a);
    if (step.b) {
      add(*step.b);
    }
  }
  return inputs;
}

}  // namespace einloom::detail::network
