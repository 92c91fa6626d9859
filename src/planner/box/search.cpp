// A beam search that grows boxes from a single element.
#include "planner/box/search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "kernels/box/layout.hpp"
#include "planner/box/candidate.hpp"

namespace einloom::detail::box {
namespace {

struct Breadth {
  std::size_t beam_width;
  std::size_t offered_per_size;
  std::size_t offered;
};

constexpr std::array<Breadth, 3> kBreadths = {{{2, 2, 5}, {5, 3, SIZE_MAX}, {12, 8, SIZE_MAX}}};
constexpr Breadth kBreadthOfQuickMaps = {1, 2, 3};
constexpr double kLeastBytes = 4000;  // that a box moves, unless it is the whole problem
constexpr double kMostSharedBytes = 72 * 1024;
constexpr double kMostMapBytes = 40 * 1024;  // one that has no second stage relies on many blocks
constexpr double kBusyBlocksPerSm = 1;
constexpr int kSizes = 38;      // in half octaves of the box's volume
constexpr int kAmpleSize = 26;  // enough work for a block, however little it moves

struct Entry {
  double cost;
  double moved_bytes;
  Box box;
};

// The box near `target` that wastes the least at the mode's end and keeps the mode's alignment.
int64_t balanced(int64_t extent, int64_t target) {
  if (4 * target >= 3 * extent) {
    return extent;
  }
  const int64_t unit = std::min({extent & -extent, target & -target, int64_t{32}});
  return round_up(ceil_div(extent, ceil_div(extent, target)), unit);
}

struct Traffic {
  double terms;
  double outputs;
  double moved_bytes;  // by one box
  double shared_bytes;
  double cost;  // of all boxes, in bytes of DRAM traffic
};

Traffic traffic_of(const Scope& scope, const Box& box, bool may_split) {
  double terms = 1;
  double tiles = 1;
  double steps = 1;
  for (int mode = 0; mode < std::ssize(box); ++mode) {
    terms *= static_cast<double>(box[mode]);
    (scope.is_summed(mode) ? steps : tiles) *= static_cast<double>(scope.boxes_along(box, mode));
  }
  double step_bytes = 0;
  double cost = 0;
  for (const Tensor input : scope.usual_inputs) {
    const Runs runs = scope.runs(box, input);
    const double bytes = runs.elements * scope.element_bytes(input);
    const double through_l2 = scope.bytes[input] > kL1InputBytes ? 0.4 * runs.spread(32) : 0;
    step_bytes += bytes;
    cost += scope.bytes[input] * (24 / runs.bytes + 0.5 * runs.spread(32)) +
            tiles * steps * bytes * (0.3 + through_l2);
  }
  const Runs output = scope.runs(box, kD);
  const double sums_bytes = scope.is_map() ? 0 : output.elements * scope.sum_bytes;
  cost += scope.bytes[kD] * (32 / output.bytes + 4 * output.spread(32)) + 300 * tiles * steps +
          0.3 * tiles * sums_bytes;
  if (!scope.is_map()) {
    const auto reuse = [&](const ModeList& modes) {
      return static_cast<double>(std::min<int64_t>(volume(box, modes), 6));
    };
    cost += 0.15 * tiles * steps * terms * scope.sum_bytes *
            (0.2 + 1 / reuse(scope.rows) + 1 / reuse(scope.columns));
  }
  cost *= 1 + kBusyBlocksPerSm * scope.device.sm_count / (may_split ? tiles * steps : tiles);
  return {terms, output.elements, step_bytes + output.elements * scope.element_bytes(kD),
          step_bytes * std::min<double>(steps, kernels::kBoxStages) + sums_bytes, cost};
}

// Doubles or halves the box along the mode of D where that costs least.
std::optional<Box> resized(const Scope& scope, Box box, bool grows) {
  std::optional<Box> best;
  double least_cost = 0;
  for (const int mode : scope.order[kD]) {
    const int64_t before = box[mode];
    const auto octave = static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(before)));
    box[mode] =
        balanced(scope.modes[mode].extent, grows ? 2 * before : std::max<int64_t>(octave / 2, 1));
    if (grows ? box[mode] > before : box[mode] < before) {
      if (const double cost = traffic_of(scope, box, true).cost; !best || cost < least_cost) {
        least_cost = cost;
        best = box;
      }
    }
    box[mode] = before;
  }
  return best;
}

class Search {
 public:
  Search(const Scope& scope, bool may_split, Effort effort)
      : scope_(scope),
        may_split_(may_split),
        breadth_(effort == Effort::Quick && scope.is_map() ? kBreadthOfQuickMaps
                                                           : kBreadths[static_cast<int>(effort)]) {}

  std::vector<Box> run() {
    offer(Box(scope_.modes.size(), 1), 0);
    std::vector<Entry> found;
    Box largest;
    for (int size = 0; size < kSizes; ++size) {
      const std::vector<Entry> entries = std::move(by_size_[size]);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        largest = i == 0 ? entries[i].box : largest;
        if (i < breadth_.offered_per_size &&
            (entries[i].moved_bytes >= kLeastBytes || size >= kAmpleSize)) {
          found.push_back(entries[i]);
        }
        grow(entries[i].box, size + 1);
      }
    }
    sort_few(found, [](const Entry& entry) { return entry.cost; });
    std::vector<Box> boxes(std::min(found.size(), breadth_.offered));
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      boxes[i] = found[i].box;
    }
    return boxes.empty() ? std::vector{largest} : boxes;
  }

 private:
  // Only a mode that lengthens some tensor's runs, or adds reuse, is worth growing.
  void grow(Box box, int least_size) {
    std::uint64_t grown = 0;
    const auto grow_first = [&](const ModeList& list) {
      const auto mode = std::find_if(list.begin(), list.end(), [&](int index) {
        return box[index] < scope_.modes[index].extent;
      });
      if (mode == list.end() || (grown >> *mode & 1) != 0) {
        return;
      }
      grown |= std::uint64_t{1} << *mode;
      const int64_t extent = scope_.modes[*mode].extent;
      const int64_t before = box[*mode];
      const auto octave = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(before)));
      for (const int64_t target : {octave * 3 / 2, octave * 2, octave * 3, octave * 4}) {
        box[*mode] = balanced(extent, target);
        if (box[*mode] > before) {
          offer(box, least_size);
        }
      }
      box[*mode] = before;
    };
    for (const Tensor input : scope_.usual_inputs) {
      grow_first(scope_.order[input]);
    }
    for (const ModeList* list :
         {&scope_.order[kD], &scope_.rows, &scope_.columns, &scope_.summed}) {
      grow_first(*list);
    }
  }

  void offer(const Box& box, int least_size) {
    const Traffic traffic = traffic_of(scope_, box, may_split_);
    const int size = std::max(std::ilogb(traffic.terms * traffic.terms), least_size);
    const double stored_words = traffic.outputs / std::min(widest_store(scope_, box), 2);
    if (size < kSizes && stored_words <= kMostUnrolledStores * kernels::kMaxBoxThreads &&
        traffic.shared_bytes <= (scope_.is_map() ? kMostMapBytes : kMostSharedBytes)) {
      keep({traffic.cost, traffic.moved_bytes, {}}, box, by_size_[size]);
    }
  }

  void keep(Entry entry, const Box& box, std::vector<Entry>& entries) const {
    const auto later = std::find_if(entries.begin(), entries.end(), [&](const Entry& other) {
      return other.cost > entry.cost || other.box == box;
    });
    if (later == entries.end() ? entries.size() == breadth_.beam_width : later->box == box) {
      return;
    }
    entry.box = box;
    entries.insert(later, std::move(entry));
    if (entries.size() > breadth_.beam_width) {
      entries.pop_back();
    }
  }

  const Scope& scope_;
  bool may_split_;
  Breadth breadth_;
  std::array<std::vector<Entry>, kSizes> by_size_;
};

}  // namespace

std::vector<Box> promising_boxes(const Scope& scope, bool may_split, Effort effort) {
  return Search(scope, may_split, effort).run();
}

std::vector<Box> resized_boxes(const Scope& scope, const Box& box) {
  std::vector<Box> boxes = {box};
  for (int halvings = 0; halvings < 2; ++halvings) {
    if (std::optional<Box> smaller = resized(scope, boxes.back(), false)) {
      boxes.push_back(std::move(*smaller));
    }
  }
  if (std::optional<Box> larger = resized(scope, box, true)) {
    boxes.push_back(std::move(*larger));
  }
  boxes.erase(boxes.begin());
  return boxes;
}

}  // namespace einloom::detail::box
