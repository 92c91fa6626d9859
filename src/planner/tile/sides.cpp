#include "planner/tile/sides.hpp"

#include <algorithm>

#include "kernels/common/tile_shape.hpp"
#include "planner/common/runs.hpp"

namespace einloom::detail::tile {
namespace {

// Relative memory time of a tensor that is accessed in runs of this many bytes.
double run_penalty(int64_t run_bytes) { return 1 + 64.0 / static_cast<double>(run_bytes); }

}  // namespace

FreeSide::FreeSide(const Problem& problem, Tensor input)
    : problem_(problem),
      input_(input),
      by_input_(in_memory_order(problem.free_modes(input), input)),
      dealer_(problem.free_modes(input), input, kD),
      depth_{{problem.depth_along(input), 32}, {}},
      other_side_{{problem.free_modes(other_input(input)), 32}, {}},
      input_is_larger_(tensor_bytes(problem, input) >= tensor_bytes(problem, kD)) {}

// The other sides are not known yet, and are taken to be favourable.
double FreeSide::cost(const Tiling& tiling, int capacity) const {
  const double padding =
      static_cast<double>(tiling.tiles()) * capacity / static_cast<double>(tiling.extent());
  const auto penalty = [&](Tensor tensor, const Tiling& other) {
    return run_penalty(contiguous_run(tensor, tiling, other) * problem_.bytes_per_element(tensor));
  };
  // Per row of a typical tile, the input is read once per K and the output written per column.
  const auto reads = static_cast<double>(depth_.extent());
  const auto writes = static_cast<double>(std::min<int64_t>(other_side_.extent(), 128));
  return padding * (reads * penalty(input_, depth_) + 2 * writes * penalty(kD, other_side_));
}

// The long axis follows the larger tensor, so that concurrent tiles are close together in it.
Tiling FreeSide::two_axes(int inner_box, int capacity) const {
  const int output_vector = kMaxVectorBytes / problem_.bytes_per_element(kD);
  const int room = capacity / inner_box;
  const int outer_box = room > output_vector ? room / output_vector * output_vector : room;
  Tiling best = dealer_.deal(inner_box, outer_box, input_is_larger_);
  const int64_t to_beat = best.outer.modes.empty() ? INT64_MAX : best.tiles() - best.tiles() / 32;
  if (ceil_div(total_extent(by_input_), int64_t{inner_box} * outer_box) < to_beat) {
    const Tiling other = dealer_.deal(inner_box, outer_box, !input_is_larger_);
    if (!other.outer.modes.empty() && other.tiles() < to_beat) {
      best = other;
    }
  }
  return best;
}

std::vector<SharedTiling> FreeSide::tilings(int capacity, std::size_t most) const {
  constexpr std::array<int, 11> kInnerBoxes = {2, 4, 8, 16, 24, 32, 40, 48, 56, 64, 72};
  const Modes& by_output = problem_.free_modes(input_);
  const int64_t box = std::min<int64_t>(capacity, total_extent(by_output));
  if (by_input_ == by_output) {
    return {std::make_shared<Tiling>(Tiling{{by_output, box}, {}})};
  }
  std::vector<Tiling> all;
  all.reserve(2 + kInnerBoxes.size());
  all.push_back({{by_output, box}, {}});
  all.push_back({{by_input_, box}, {}});
  // The kernel's staging offsets need an inner box that divides 8 or is a multiple of it.
  for (const int inner_box : kInnerBoxes) {
    if (2 * inner_box <= capacity && inner_box * problem_.bytes_per_element(input_) >= 8) {
      if (const Tiling tiling = two_axes(inner_box, capacity); !tiling.outer.modes.empty()) {
        all.push_back(tiling);
      }
    }
  }
  std::array<double, 2 + kInnerBoxes.size()> costs{};
  SmallVector<int, 16> ranking;
  for (int i = 0; i < std::ssize(all); ++i) {
    costs[i] = cost(all[i], capacity);
    ranking.push_back(i);
  }
  sort_few(ranking, [&](int index) { return costs[index]; });
  std::vector<SharedTiling> best;
  best.reserve(most);
  for (const int index : ranking) {
    if (best.size() < most && costs[index] <= 1.5 * costs[ranking[0]]) {
      best.push_back(std::make_shared<Tiling>(all[index]));
    }
  }
  return best;
}

std::vector<SharedTiling> FreeSide::cut_tilings(int capacity, bool for_tensor_map) const {
  std::vector<SharedTiling> found;
  const auto add = [&](const Modes& modes, int64_t inner_box) {
    if (inner_box > capacity || inner_box % 8 != 0) {
      return;
    }
    Tiling tiling{{{modes[0]}, inner_box}, {{modes.begin() + 1, modes.end()}, 1}};
    tiling.outer.box = static_cast<int>(std::min(capacity / inner_box, tiling.outer.extent));
    const int64_t fewest_tiles = ceil_div(tiling.extent(), capacity);
    if (tiling.tiles() <= fewest_tiles + fewest_tiles / 8) {
      found.push_back(std::make_shared<Tiling>(tiling));
    }
  };
  const Modes& by_output = problem_.free_modes(input_);
  if (by_output.size() < 2) {
    return found;
  }
  if (2 * by_output[0].extent <= capacity) {
    add(by_output, by_output[0].extent);
  }
  if (const int64_t extent = by_input_[0].extent; for_tensor_map && extent % capacity != 0) {
    add(by_input_, std::min<int64_t>(capacity, extent));
    if (capacity > int{kernels::kSwizzleWidth}) {
      add(by_input_, kernels::kSwizzleWidth);
    }
  }
  return found;
}

std::vector<SharedTiling> depth_tilings(const SummationOrder& order, int element_bytes, int unit) {
  if (order.fixes_depth()) {
    return {std::make_shared<Tiling>(order.path)};
  }
  const int64_t length = order.length();
  std::vector<SharedTiling> tilings;
  for (const int line_bytes : {64, 128, 256}) {
    int64_t depth = std::max(line_bytes / element_bytes, unit);
    if (order.splits > 1 || unit == kSplitUnit) {
      depth = std::min<int64_t>(depth, kSplitUnit);
    } else {
      // Equal steps waste the least on padding.
      depth = round_up(ceil_div(length, ceil_div(length, depth)), unit);
    }
    if (tilings.empty() || tilings.back()->positions() != depth) {
      tilings.push_back(std::make_shared<Tiling>(Tiling{{order.path.inner.modes, depth}, {}}));
    }
  }
  return tilings;
}

}  // namespace einloom::detail::tile
