// Grows a box by a rough count of its work, predicts the last few sizes, and then tries the best
// one's neighbours.
#include "planner/fused/search.hpp"

#include <bit>
#include <limits>

#include "planner/fused/cost_model.hpp"

namespace einloom::detail::fused {
namespace {

constexpr double kPaddedShare = 1.03;
constexpr double kTableBytesPerStep = 1500;
constexpr int kGuardBits = 16;
constexpr int64_t kMostPinnedBoxes = 16;
constexpr int64_t kMostCount = int64_t{1} << 30;

// Shorter modes are taken whole or by doubling; longer ones also try the sizes between.
constexpr int64_t kShortExtent = 8;
constexpr std::size_t kMostMovedModes = 4;
constexpr int kMostMoves = 4;

// The size near `wanted` that leaves the least of its last box empty.
int fitting_size(int64_t extent, int wanted) {
  constexpr int64_t kFewBoxes = 8;
  if (4 * int64_t{wanted} >= 3 * extent) {
    return static_cast<int>(extent);
  }
  const int64_t boxes = ceil_div(extent, wanted);
  const int64_t even = ceil_div(extent, boxes);
  return boxes > kFewBoxes ? wanted
                           : static_cast<int>(extent % even == 0 ? even : round_up(even, 2));
}

// 1, 2, 3, 4, 6, 8, 12, 16 and so on.
int rung_above(int size) {
  const auto power = static_cast<int>(std::bit_floor(static_cast<unsigned>(size)));
  return power > 1 && size < power + power / 2 ? power + power / 2 : 2 * power;
}

int rung_below(int size) {
  const auto power = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(size - 1, 1))));
  return size > power + power / 2 ? power + power / 2 : power;
}

class Search {
 public:
  explicit Search(const Scope& scope)
      : scope_(scope), group_(scope.group), most_bytes_(shared_limit(scope.device, kTeams[2])) {}

  std::vector<Candidate> run() {
    Box box(group_.extents.size());
    for (std::size_t mode = 0; mode < box.size(); ++mode) {
      box[mode] = static_cast<int>(std::min<int64_t>(group_.extents[mode], kMostElements));
    }
    for (const int mode : scope_.cuttable) {
      box[mode] = 1;
    }
    if (!fits(box)) {
      return {};
    }
    std::vector<Box> sizes = {box};
    while (grow(box)) {
      sizes.push_back(box);
    }
    constexpr std::size_t kPredictedSizes = 5;
    for (std::size_t i = 0;
         i < std::min(sizes.size(), kPredictedSizes) || (found_.empty() && i < sizes.size()); ++i) {
      predict(sizes[sizes.size() - 1 - i]);
    }
    for (int move = 0; move < kMostMoves && !found_.empty() && try_neighbours(); ++move) {
    }
    return fastest_first(std::move(found_));
  }

 private:
  // Without a team, and with nothing pinned.
  Candidate cut_by(const Box& box) const {
    Candidate candidate{box, {}};
    for (const int mode : scope_.cuttable) {
      int64_t& count = scope_.is_in_result(mode) ? candidate.boxes : candidate.chunks;
      count = std::min(count * std::min(scope_.boxes_along(box, mode), kMostCount), kMostCount);
    }
    return candidate;
  }

  SharedNeed need_of(const Candidate& candidate) const {
    SharedNeed need{};
    for (int input = 0; input < group_.inputs(); ++input) {
      (candidate.is_resident(scope_, input) ? need.fixed : need.per_buffer) +=
          scope_.volume(candidate.box, input);
    }
    const double result = scope_.volume(candidate.box, group_.result());
    const bool result_stays = candidate.chunks > 1;
    double live = result_stays ? result : 0;
    double peak = 0;
    for (int made = group_.inputs(); made <= group_.result(); ++made) {
      live += made == group_.result() && result_stays ? 0 : scope_.volume(candidate.box, made);
      peak = std::max(peak, live);
      for (const int operand : group_.steps[made - group_.inputs()]) {
        live -= operand < group_.inputs() ? 0 : scope_.volume(candidate.box, operand);
      }
    }
    const double bytes = kPaddedShare * scope_.bytes;
    return {(need.fixed + peak) * bytes + kTableBytesPerStep * (group_.inputs() + 1),
            need.per_buffer * bytes};
  }

  bool fits(const Box& box) const { return need_of(cut_by(box)).with(1) <= most_bytes_; }

  // In cycles of an SM, as if all units took turns.
  double rough_work(const Box& box) const {
    constexpr double kPerByte = 1.0 / 16;
    constexpr double kPerRun = 3;
    constexpr double kPerStep = 150;
    constexpr double kPerSharedByte = 1.0 / 128;
    const Candidate candidate = cut_by(box);
    const auto moving = [&](int value) {
      const Traffic traffic = traffic_of(scope_, box, value);
      return kPerByte * traffic.sector_bytes + kPerRun * traffic.runs;
    };
    double item = kPerStep * static_cast<double>(scope_.steps.size());
    for (int value = 0; value <= group_.result(); ++value) {
      const bool is_input = value < group_.inputs();
      item += kPerSharedByte * scope_.bytes * scope_.volume(box, value) * (is_input ? 1 : 2) +
              (is_input && !candidate.is_resident(scope_, value) ? moving(value) : 0);
    }
    double boxes = 1;
    double chunks = 1;
    for (const int mode : scope_.cuttable) {
      (scope_.is_in_result(mode) ? boxes : chunks) *=
          static_cast<double>(scope_.boxes_along(box, mode));
    }
    return boxes * (chunks * item + moving(group_.result()));
  }

  bool is_within_limits(const Box& box) const {
    int guard_bits = 0;
    int ragged_sums = 0;
    for (const int mode : scope_.cuttable) {
      if (scope_.is_ragged(box, mode)) {
        guard_bits += static_cast<int>(std::bit_width(static_cast<unsigned>(box[mode] - 1))) + 1;
        ragged_sums += scope_.is_in_result(mode) ? 0 : 1;
      }
    }
    return guard_bits <= kGuardBits && ragged_sums <= 1;
  }

  // Modes that the same values have are alike but for their runs, so only the innermost is tried.
  ModeList modes_to_grow(const Box& box) const {
    ModeList modes;
    const auto add = [&](int mode) {
      if (std::ranges::find(modes, mode) == modes.end()) {
        modes.push_back(mode);
      }
    };
    const auto add_first_cut = [&](const ModeList& listed) {
      const auto* cut =
          std::ranges::find_if(listed, [&](int mode) { return scope_.is_cut(box, mode); });
      if (cut != listed.end()) {
        add(*cut);
      }
    };
    for (int value = 0; value <= group_.result(); ++value) {
      for (const Group::Leg& leg : group_.values[value].legs) {
        if (scope_.is_cut(box, leg.mode)) {
          add(leg.mode);
          break;
        }
      }
    }
    const StepModes& last = scope_.steps.back();
    for (const ModeList* listed : {last.free.data(), &last.free[1], &last.batch, &last.summed}) {
      add_first_cut(*listed);
    }
    return modes;
  }

  bool grow(Box& box) const {
    std::optional<Box> best;
    double best_gain = 0;
    const double before = rough_work(box);
    for (const int mode : modes_to_grow(box)) {
      Box larger = box;
      const int64_t extent = group_.extents[mode];
      const int doubled = 2 * static_cast<int>(std::bit_ceil(static_cast<unsigned>(box[mode])));
      larger[mode] = extent <= kShortExtent && extent % 2 != 0 ? static_cast<int>(extent)
                                                               : fitting_size(extent, doubled);
      if (!is_within_limits(larger) && extent < kMostElements) {
        larger[mode] = static_cast<int>(extent);
      }
      if (!is_within_limits(larger) || !fits(larger)) {
        continue;
      }
      if (const double gain = before - rough_work(larger); !best || gain > best_gain) {
        best = std::move(larger);
        best_gain = gain;
      }
    }
    box = best.value_or(box);
    return best.has_value();
  }

  // Pins the cuts of the largest input that has few boxes.
  void pin_cuts(Candidate& candidate) const {
    double largest = 0;
    for (int input = 0; input < group_.inputs(); ++input) {
      Group::ModeSet cuts;
      int64_t boxes = 1;
      for (const Group::Leg& leg : group_.values[input].legs) {
        if (scope_.is_cut(candidate.box, leg.mode) && boxes <= kMostPinnedBoxes) {
          cuts.set(leg.mode);
          boxes *= scope_.is_in_result(leg.mode) ? scope_.boxes_along(candidate.box, leg.mode)
                                                 : kMostCount;
        }
      }
      const double volume = scope_.volume(candidate.box, input);
      if (boxes > 1 && boxes <= std::min<int64_t>(kMostPinnedBoxes, scope_.device.sm_count) &&
          volume > largest) {
        candidate.pinned = cuts;
        candidate.pinned_boxes = boxes;
        largest = volume;
      }
    }
  }

  // With as many splits as make the busiest block end soonest.
  void share_out(Candidate& candidate) const {
    const int64_t room = candidate.room(scope_);
    const auto items_with = [&](int64_t splits) {
      return static_cast<double>(ceil_div(candidate.boxes * splits, room) *
                                 (ceil_div(candidate.chunks, splits) + 2));
    };
    constexpr double kLeastGainOfSplits = 1.15;
    candidate.splits = 1;
    double to_beat = items_with(1) / kLeastGainOfSplits;
    int64_t best = 1;
    for (const int64_t rounds : {1, 2, 3}) {
      candidate.splits = std::clamp<int64_t>(rounds * room / candidate.boxes, 1, candidate.chunks);
      if (items_with(candidate.splits) < to_beat &&
          candidate.workspace_bytes(scope_) <= scope_.workspace_limit) {
        best = candidate.splits;
        to_beat = items_with(best) / kLeastGainOfSplits;
      }
    }
    candidate.splits = best;
    candidate.blocks = std::min(room, candidate.boxes * best);
  }

  void predict_with_team(Candidate candidate) {
    std::optional<Workload> load = deal_and_count(scope_, candidate);
    if (!load) {
      return;
    }
    constexpr double kLeastGainOfBuffer = 1.01;
    const int limit = shared_limit(scope_.device, candidate.team);
    int best = 1;
    candidate.predicted_seconds = std::numeric_limits<double>::infinity();
    for (candidate.buffers = 1; candidate.buffers <= int{kernels::kMostFusedBuffers} &&
                                candidate.need.with(candidate.buffers) <= limit;
         ++candidate.buffers) {
      count_buffers(scope_, candidate, *load);
      const double seconds = predict_seconds(scope_, *load);
      if (kLeastGainOfBuffer * seconds < candidate.predicted_seconds) {
        best = candidate.buffers;
        candidate.predicted_seconds = seconds;
      }
    }
    candidate.buffers = best;
    if (found_.empty() || candidate.predicted_seconds < found_[best_].predicted_seconds) {
      best_ = found_.size();
    }
    found_.push_back(std::move(candidate));
  }

  void predict(const Box& box) {
    if (!is_within_limits(box) || std::ranges::find(seen_, box) != seen_.end()) {
      return;
    }
    seen_.push_back(box);
    Candidate candidate = cut_by(box);
    if (std::max(candidate.boxes, candidate.chunks) == kMostCount) {
      return;
    }
    pin_cuts(candidate);
    candidate.need = need_of(candidate);
    int teams = 0;
    for (const Team& team : kTeams) {
      const bool is_wanted =
          team.holds_sums
              ? candidate.chunks > 1 && runs_on({element_type(group_.type), 1}, scope_.device.arch)
              : teams < 2;
      if (is_wanted && candidate.need.with(1) <= shared_limit(scope_.device, team)) {
        ++teams;
        candidate.team = team;
        share_out(candidate);
        predict_with_team(candidate);
      }
    }
  }

  // Whether one of them is the best so far.
  bool try_neighbours() {
    const std::size_t before = best_;
    const Box box = found_[best_].box;
    ModeList modes;
    for (const int mode : scope_.cuttable) {
      if (group_.extents[mode] > kShortExtent) {
        modes.push_back(mode);
      }
    }
    sort_few(modes, [&](int mode) { return -box[mode]; });
    modes.resize(std::min(modes.size(), kMostMovedModes));
    const auto resized = [&](Box other, int mode, int size) {
      const int64_t extent = group_.extents[mode];
      other[mode] = size > other[mode] ? fitting_size(extent, size) : std::max(size, 1);
      return other;
    };
    for (const int mode : modes) {
      predict(resized(box, mode, rung_above(box[mode])));
      predict(resized(box, mode, rung_below(box[mode])));
      predict(resized(box, mode, (box[mode] + 1) / 2));
      for (const int other : modes) {
        if (other != mode && scope_.is_cut(box, mode) && box[other] > 1) {
          Box traded = resized(box, mode, 2 * box[mode]);
          do {
            traded[other] = (traded[other] + 1) / 2;
          } while (traded[other] > 1 && !fits(traded));
          predict(traded);
        }
      }
    }
    return best_ != before;
  }

  const Scope& scope_;
  const Group& group_;
  double most_bytes_;
  std::vector<Box> seen_;
  std::vector<Candidate> found_;
  std::size_t best_ = 0;
};

}  // namespace

std::vector<Candidate> rank_candidates(const Scope& scope) { return Search(scope).run(); }

}  // namespace einloom::detail::fused
