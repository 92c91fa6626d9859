#include "planner/tiling.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace einloom::detail {
namespace {

constexpr std::size_t kTilingsKept = 4;

// Moves modes from the front of `source` to a new axis until they fill `box` with little waste.
Modes take_leading_modes(Modes& source, int box) {
  std::size_t count = 0;
  for (int64_t extent = 1; count < source.size(); extent *= source[count++].extent) {
    if (extent >= box && round_up(extent, box) - extent <= extent / 8) {
      break;
    }
  }
  const auto end = source.begin() + static_cast<std::ptrdiff_t>(count);
  Modes taken(source.begin(), end);
  source.erase(source.begin(), end);
  return taken;
}

// Relative memory time of a tensor that is accessed in runs of this many bytes.
double run_penalty(int64_t run_bytes) { return 1 + 64.0 / static_cast<double>(run_bytes); }

// Ranks the tilings of one side before the other sides are known; those are taken to be favourable.
class TilingScore {
 public:
  TilingScore(const Problem& problem, Tensor input, int capacity)
      : problem_(problem),
        input_(input),
        capacity_(capacity),
        depth_{{in_memory_order(problem.k, input), 32}, {}},
        other_side_{{problem.free_modes(other_input(input)), 32}, {}} {}

  double operator()(const Tiling& tiling) const {
    const double padding =
        static_cast<double>(tiling.tiles()) * capacity_ / static_cast<double>(tiling.extent());
    const auto cost = [&](Tensor tensor, const Tiling& other) {
      return run_penalty(contiguous_run(tensor, tiling, other) *
                         problem_.bytes_per_element(tensor));
    };
    // Per row of a typical tile, the input is read once per K and the output written per column.
    const auto reads = static_cast<double>(total_extent(problem_.k));
    const auto writes = static_cast<double>(std::min<int64_t>(other_side_.extent(), 128));
    return padding * (reads * cost(input_, depth_) + 2 * writes * cost(kD, other_side_));
  }

 private:
  const Problem& problem_;
  Tensor input_;
  int capacity_;
  Tiling depth_;
  Tiling other_side_;
};

// The kernel's staging offsets need an inner box that divides 8 or is a multiple of it.
void add_two_axis_tilings(const Problem& problem, Tensor input, int capacity,
                          std::vector<Tiling>& tilings) {
  const Modes& modes = problem.free_modes(input);
  const int output_vector = kMaxVectorBytes / problem.bytes_per_element(kD);
  // The long axis follows the larger tensor, so that concurrent tiles are close together in it.
  const bool input_is_larger = tensor_bytes(problem, input) >= tensor_bytes(problem, kD);
  for (const int inner_box : {2, 4, 8, 16, 24, 32, 40, 48, 56, 64, 72}) {
    const int room = capacity / inner_box;
    if (room < 2 || inner_box * problem.bytes_per_element(input) < 8) {
      continue;
    }
    const int outer_box = room > output_vector ? room / output_vector * output_vector : room;
    Tiling best;
    for (const bool outer_is_short : {input_is_larger, !input_is_larger}) {
      Tiling tiling = two_axis_tiling(modes, input, inner_box, kD, outer_box, outer_is_short);
      if (!tiling.outer.modes.empty() &&
          (best.outer.modes.empty() || tiling.tiles() < best.tiles() - best.tiles() / 32)) {
        best = std::move(tiling);
      }
    }
    if (!best.outer.modes.empty()) {
      tilings.push_back(std::move(best));
    }
  }
}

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
    alignment.pitch = 128;
    problem.for_each_mode([&](const Mode& mode) {
      const int64_t stride = std::abs(mode.stride[tensor]);
      if ((stride & (stride - 1)) != 0) {
        alignment.pitch = std::min(alignment.pitch, stride & -stride);
      }
      for (std::size_t i = 0; i < alignment.unaligned_modes.size(); ++i) {
        alignment.unaligned_modes[i] += mode.stride[tensor] % (int64_t{1} << i) != 0 ? 1 : 0;
      }
    });
  }
  return alignments;
}

TiledAxis::TiledAxis(Modes axis_modes, int64_t axis_box)
    : modes(std::move(axis_modes)), box(static_cast<int>(axis_box)), extent(total_extent(modes)) {}

int64_t TiledAxis::leading_stride(Tensor tensor) const {
  const int64_t stride = modes.empty() || box == 1 ? 0 : std::abs(modes[0].stride[tensor]);
  return stride == 0 ? std::numeric_limits<int64_t>::max() : stride;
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

Tiling two_axis_tiling(const Modes& modes, Tensor inner_tensor, int inner_box, Tensor outer_tensor,
                       int outer_box, bool outer_is_short) {
  const Tensor short_tensor = outer_is_short ? outer_tensor : inner_tensor;
  const Tensor long_tensor = outer_is_short ? inner_tensor : outer_tensor;
  // The modes that start the long axis are kept out of the short one, unless the inner axis needs
  // them: only that axis carries vectors.
  Modes rest = in_memory_order(modes, long_tensor);
  Modes reserved;
  const int64_t long_box = outer_is_short ? inner_box : outer_box;
  const Modes inner_order = in_memory_order(modes, inner_tensor);
  for (auto mode = rest.begin(); mode != rest.end() && total_extent(reserved) < long_box;) {
    const bool starts_other_axis = *mode == inner_order[0] && !outer_is_short;
    if (starts_other_axis || (rest.size() == 1 && !reserved.empty())) {
      ++mode;
    } else {
      reserved.push_back(*mode);
      mode = rest.erase(mode);
    }
  }
  rest = in_memory_order(rest, short_tensor);
  Modes short_modes = take_leading_modes(rest, outer_is_short ? outer_box : inner_box);
  rest = in_memory_order(rest, long_tensor);
  reserved.insert(reserved.end(), rest.begin(), rest.end());
  if (short_modes.empty() || reserved.empty()) {
    return {};
  }
  if (outer_is_short) {
    return {{std::move(reserved), inner_box}, {std::move(short_modes), outer_box}, true};
  }
  return {{std::move(short_modes), inner_box}, {std::move(reserved), outer_box}, false};
}

int64_t contiguous_run(Tensor tensor, const Tiling& first, const Tiling& second) {
  int64_t run = 1;
  for (bool extended = true; extended;) {
    extended = false;
    for (const TiledAxis* axis : {&first.inner, &first.outer, &second.inner, &second.outer}) {
      int64_t room = axis->box;
      for (auto mode = axis->modes.begin(); mode != axis->modes.end() && room > 1; ++mode) {
        if (std::abs(mode->stride[tensor]) == run) {
          if (room < mode->extent) {
            return run * room;
          }
          run *= mode->extent;
          extended = true;
        }
        room = room < mode->extent ? 0 : room / mode->extent;
      }
    }
  }
  return run;
}

std::vector<SharedTiling> free_tilings(const Problem& problem, Tensor input, int capacity) {
  const Modes& by_output = problem.free_modes(input);
  const Modes by_input = in_memory_order(by_output, input);
  const int64_t box = std::min<int64_t>(capacity, total_extent(by_output));
  std::vector<Tiling> tilings = {{{by_output, box}, {}}};
  if (by_input != by_output) {
    tilings.push_back({{by_input, box}, {}});
    add_two_axis_tilings(problem, input, capacity, tilings);
  }
  const TilingScore score(problem, input, capacity);
  std::vector<std::pair<double, std::size_t>> ranking;
  for (std::size_t i = 0; i < tilings.size(); ++i) {
    ranking.emplace_back(score(tilings[i]), i);
  }
  std::sort(ranking.begin(), ranking.end());
  std::vector<SharedTiling> best;
  for (const auto& [cost, index] : ranking) {
    if (best.size() < kTilingsKept && cost <= 1.5 * ranking[0].first) {
      best.push_back(std::make_shared<Tiling>(std::move(tilings[index])));
    }
  }
  return best;
}

}  // namespace einloom::detail
