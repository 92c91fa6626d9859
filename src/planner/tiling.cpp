#include "planner/tiling.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/variant.hpp"
#include "planner/runs.hpp"

namespace einloom::detail {
namespace {

using Indices = SmallVector<int, 16>;

Indices memory_order(const Modes& modes, Tensor tensor) {
  Indices order(modes.size());
  std::iota(order.begin(), order.end(), 0);
  // Modes that the tensor lacks come last.
  sort_few(order, [&](int index) {
    return static_cast<std::uint64_t>(std::abs(modes[index].stride[tensor]) - 1);
  });
  return order;
}

// Relative memory time of a tensor that is accessed in runs of this many bytes.
double run_penalty(int64_t run_bytes) { return 1 + 64.0 / static_cast<double>(run_bytes); }

}  // namespace

PerTensor<Alignment> alignments_of(const Problem& problem, bool aligned_pointers) {
  PerTensor<Alignment> alignments{};
  for (const Tensor tensor : kTensors) {
    Alignment& alignment = alignments[tensor];
    alignment.max_vector =
        aligned_pointers ? kMaxVectorBytes / problem.bytes_per_element(tensor) : 1;
    while (problem.tensors[tensor].origin % alignment.max_vector != 0) {
      alignment.max_vector /= 2;
    }
    alignment.pitch = kWidestPitch;
    problem.for_each_mode([&](const Mode& mode) {
      const int64_t stride = std::abs(mode.stride[tensor]);
      if ((stride & (stride - 1)) != 0) {
        alignment.pitch = std::min(alignment.pitch, stride & -stride);
      }
      for (std::size_t i = 0; i < alignment.widest_unaligned.size(); ++i) {
        if (stride % (int64_t{2} << i) != 0) {
          alignment.widest_unaligned[i] = std::max(alignment.widest_unaligned[i], stride);
        }
      }
      for (std::size_t i = 0; i < alignment.unaligned_modes.size(); ++i) {
        alignment.unaligned_modes[i] += (stride & ((int64_t{1} << i) - 1)) != 0 ? 1 : 0;
      }
    });
  }
  return alignments;
}

int64_t Alignment::pitch_from(int64_t least_stride) const {
  return int64_t{1} << std::count_if(widest_unaligned.begin(), widest_unaligned.end(),
                                     [&](int64_t stride) { return stride < least_stride; });
}

TiledAxis::TiledAxis(const Modes& axis_modes, int64_t axis_box)
    : modes(axis_modes), box(static_cast<int>(axis_box)), extent(total_extent(modes)) {}

int64_t TiledAxis::leading_stride(Tensor tensor) const {
  const int64_t stride = modes.empty() || box == 1 ? 0 : std::abs(modes[0].stride[tensor]);
  return stride == 0 ? std::numeric_limits<int64_t>::max() : stride;
}

Modes TiledAxis::modes_in(Tensor tensor) const {
  for (std::size_t i = 1; i < modes.size(); ++i) {
    if (modes[i].stride[tensor] != modes[i - 1].stride[tensor] * modes[i - 1].extent) {
      return modes;
    }
  }
  return modes.empty() ? modes : Modes{{extent, modes[0].stride}};
}

// A vector may span several small modes. Every stride but theirs must keep it aligned.
int TiledAxis::vector_width(Tensor tensor, const Alignment& alignment) const {
  int width = 1;
  int spanned = 0;
  int64_t contiguous = 1;
  for (int log2 = 1; 2 * width <= alignment.max_vector && box % (2 * width) == 0; ++log2) {
    if (contiguous == width) {
      if (spanned == std::ssize(modes) || modes[spanned].stride[tensor] != contiguous) {
        break;
      }
      contiguous *= modes[spanned++].extent;
    }
    if (contiguous % (int64_t{2} * width) != 0 || alignment.unaligned_modes[log2] != spanned) {
      break;
    }
    width *= 2;
  }
  return width;
}

AxisSplitter::AxisSplitter(const Modes& modes, Tensor inner_tensor, Tensor outer_tensor)
    : modes_(modes),
      inner_order_(memory_order(modes, inner_tensor)),
      outer_order_(memory_order(modes, outer_tensor)) {}

Tiling AxisSplitter::split(int inner_box, int outer_box, bool outer_is_short) const {
  Tiling tiling;
  tiling.inner.box = inner_box;
  tiling.outer.box = outer_box;
  tiling.outer_leads = outer_is_short;
  TiledAxis& short_axis = outer_is_short ? tiling.outer : tiling.inner;
  TiledAxis& long_axis = outer_is_short ? tiling.inner : tiling.outer;
  const Indices& long_order = outer_is_short ? inner_order_ : outer_order_;
  std::uint64_t taken = 0;
  const auto take = [&](TiledAxis& axis, int index) {
    if ((taken >> index & 1) == 0) {
      taken |= std::uint64_t{1} << index;
      axis.modes.push_back(modes_[index]);
      axis.extent *= modes_[index].extent;
    }
  };
  // The modes that start the long axis are kept out of the short one, unless the inner axis needs
  // them: only that axis carries vectors.
  for (const int index : long_order) {
    const bool starts_other_axis = index == inner_order_[0] && !outer_is_short;
    if (long_axis.extent < long_axis.box && !starts_other_axis &&
        long_axis.modes.size() + 1 < modes_.size()) {
      take(long_axis, index);
    }
  }
  // The short axis takes modes until they fill its box with little waste.
  for (const int index : outer_is_short ? outer_order_ : inner_order_) {
    const int64_t extent = short_axis.extent;
    if (extent >= short_axis.box && round_up(extent, short_axis.box) - extent <= extent / 8) {
      break;
    }
    take(short_axis, index);
  }
  for (const int index : long_order) {
    take(long_axis, index);
  }
  if (short_axis.modes.empty() || long_axis.modes.empty()) {
    tiling = {};
  }
  return tiling;
}

FreeSide::FreeSide(const Problem& problem, Tensor input)
    : problem_(problem),
      input_(input),
      by_input_(in_memory_order(problem.free_modes(input), input)),
      splitter_(problem.free_modes(input), input, kD),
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
  Tiling best = splitter_.split(inner_box, outer_box, input_is_larger_);
  const int64_t to_beat = best.outer.modes.empty() ? INT64_MAX : best.tiles() - best.tiles() / 32;
  if (ceil_div(total_extent(by_input_), int64_t{inner_box} * outer_box) < to_beat) {
    const Tiling other = splitter_.split(inner_box, outer_box, !input_is_larger_);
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
  Indices ranking;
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

}  // namespace einloom::detail
