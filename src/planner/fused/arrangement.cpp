#include "planner/fused/arrangement.hpp"

#include <numeric>

namespace einloom::detail::fused {
namespace {

constexpr std::size_t kMostLeads = 5;

// The widest that the strides, the box and the tensor's edges allow.
Vectors vectors_of(const Scope& scope, const Box& box, int input) {
  const Group::Value& value = scope.group.values[input];
  for (int elements = 16 / scope.bytes; elements > 1; elements /= 2) {
    int64_t run = 1;
    for (const auto* leg = value.legs.begin(); leg != value.legs.end() && leg->stride == run;
         ++leg) {
      const auto count = static_cast<int>(elements / std::gcd(run, int64_t{elements}));
      const int64_t extent = scope.group.extents[leg->mode];
      if (box[leg->mode] % count == 0 && extent % count == 0 &&
          std::all_of(leg + 1, value.legs.end(),
                      [&](const Group::Leg& outer) { return outer.stride % elements == 0; })) {
        return {elements, static_cast<int>(leg - value.legs.begin()) + 1, count};
      }
      run *= extent;
      if (scope.is_cut(box, leg->mode) || run % elements == 0) {
        break;
      }
    }
  }
  return {};
}

class Arranger {
 public:
  Arranger(const Scope& scope, const Candidate& candidate, double most_padding)
      : scope_(scope),
        group_(scope.group),
        candidate_(candidate),
        box_(candidate.box),
        most_padding_(most_padding) {}

  Arrangement run() {
    done_.values.resize(group_.values.size());
    done_.steps.reserve(scope_.steps.size());
    for (int step = 0; step < std::ssize(scope_.steps); ++step) {
      arrange_step(step);
    }
    return std::move(done_);
  }

 private:
  bool is_input(int value) const { return value < group_.inputs(); }
  bool is_mma(int step) const { return shape_of(candidate_.deals[step].engine).is_mma; }

  // The order in which a value arrives in shared memory.
  Digits arrival_order(int value) const {
    if (is_input(value)) {
      return digits_in_memory(scope_, box_, value);
    }
    const StepOrder& writer = done_.steps[value - group_.inputs()];
    Digits all = writer.lanes;
    all.append(writer.columns.begin(), writer.columns.end());
    return all;
  }

  Digits digits_of(std::initializer_list<const ModeList*> lists, int value,
                   const Deal& deal) const {
    Digits digits;
    for (const ModeList* modes : lists) {
      for (const int mode : *modes) {
        const int count =
            starts_along(box_[mode], deal.rows.count_along(mode) * deal.columns.count_along(mode));
        if (count > 1) {
          digits.push_back({mode, count});
        }
      }
    }
    const Digits order = arrival_order(value);
    sort_few(digits, [&](const Digit& digit) {
      return std::ranges::find(order, digit.mode, &Digit::mode);
    });
    return digits;
  }

  StepOrder natural_order(int step) const {
    const StepModes& modes = scope_.steps[step];
    const Deal& deal = candidate_.deals[step];
    const int a = modes.operands[deal.row_operand];
    const int b = modes.operands[1 - deal.row_operand];
    const int larger = scope_.volume(box_, a) >= scope_.volume(box_, b) ? a : b;
    StepOrder order;
    order.terms = digits_of({&modes.summed}, larger, deal);
    // The last chunk then just has fewer terms.
    sort_few(order.terms, [&](const Digit& digit) { return scope_.is_ragged(box_, digit.mode); });
    if (is_mma(step)) {
      order.lanes = digits_of({&modes.free[deal.row_operand]}, a, deal);
      order.columns = digits_of({&modes.free[1 - deal.row_operand]}, b, deal);
      order.batch = digits_of({&modes.batch}, a, deal);
    } else {
      order.lanes = digits_of({modes.free.data(), &modes.free[1], &modes.batch}, larger, deal);
    }
    return order;
  }

  LanePattern writing(int step, const StepOrder& order) const {
    return is_mma(step) ? LanePattern{&order.lanes, &order.columns, 4, LanePattern::Columns::Low}
                        : LanePattern{&order.lanes, nullptr, 1 << candidate_.deals[step].part_bits};
  }

  LanePattern reading(int step, const StepOrder& order, bool of_rows) const {
    if (!is_mma(step)) {
      return {&order.lanes, &order.terms, 1 << candidate_.deals[step].part_bits};
    }
    return of_rows ? LanePattern{&order.lanes, &order.terms, 4}
                   : LanePattern{&order.columns, &order.terms, 4, LanePattern::Columns::High};
  }

  Placement place(int value, const LanePattern& other) const {
    if (!is_input(value) && value != group_.result()) {
      const int writer = value - group_.inputs();
      const std::array patterns = {writing(writer, done_.steps[writer]), other};
      return place_value(scope_, box_, value, patterns, {}, most_padding_);
    }
    const Digits copied = digits_in_memory(scope_, box_, value);
    const bool is_rare = is_input(value) && candidate_.is_resident(scope_, value);
    const std::array patterns = {LanePattern{.high = &copied, .is_rare = is_rare}, other};
    const Vectors vectors = is_input(value) ? vectors_of(scope_, box_, value) : Vectors{};
    Placement placement = place_value(scope_, box_, value, patterns, vectors, most_padding_);
    // Vectors limit the padding, and save less than conflicts in most lanes cost.
    constexpr int kConflictsWorthVectors = 20;
    if (vectors.elements > 1 && placement.conflicts > kConflictsWorthVectors) {
      Placement single = place_value(scope_, box_, value, patterns, {}, most_padding_);
      if (single.conflicts + kConflictsWorthVectors < placement.conflicts) {
        return single;
      }
    }
    return placement;
  }

  // Tries each of a few modes as the one along which neighbouring lanes lie.
  void arrange_step(int step) {
    const Group::Pair& operands = scope_.steps[step].operands;
    const int row_operand = candidate_.deals[step].row_operand;
    const StepOrder natural = natural_order(step);
    StepOrder best;
    int least = -1;
    for (std::size_t lead = 0;
         least != 0 && lead < std::clamp<std::size_t>(natural.lanes.size(), 1, kMostLeads);
         ++lead) {
      StepOrder order = natural;
      if (lead > 0) {
        std::rotate(order.lanes.begin(), order.lanes.begin() + lead,
                    order.lanes.begin() + lead + 1);
      }
      std::vector<std::pair<int, Placement>> placed;
      for (const int side : {0, 1}) {
        placed.emplace_back(operands[side],
                            place(operands[side], reading(step, order, side == row_operand)));
      }
      if (step + 1 == std::ssize(scope_.steps)) {
        placed.emplace_back(group_.result(), place(group_.result(), writing(step, order)));
      }
      int conflicts = 0;
      for (const auto& [value, placement] : placed) {
        conflicts += placement.conflicts;
      }
      if (least < 0 || conflicts < least) {
        least = conflicts;
        best = std::move(order);
        for (auto& [value, placement] : placed) {
          done_.values[value] = std::move(placement);
        }
      }
    }
    done_.steps.push_back(std::move(best));
  }

  const Scope& scope_;
  const Group& group_;
  const Candidate& candidate_;
  const Box& box_;
  double most_padding_;
  Arrangement done_;
};

}  // namespace

Digits digits_in_memory(const Scope& scope, const Box& box, int value) {
  Digits digits;
  for (const Group::Leg& leg : scope.group.values[value].legs) {
    if (box[leg.mode] > 1) {
      digits.push_back({leg.mode, box[leg.mode]});
    }
  }
  return digits;
}

Arrangement arrange(const Scope& scope, const Candidate& candidate, double most_padding) {
  return Arranger(scope, candidate, most_padding).run();
}

}  // namespace einloom::detail::fused
