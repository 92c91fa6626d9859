#include "planner/ragged/groups.hpp"

#include <algorithm>

#include "support/integers.hpp"

namespace einloom::detail::ragged {
namespace {

// Each tile copies the whole table of its group, so a very long side is cut further than it must.
struct Fit {
  int64_t most_bytes;
  int64_t least_extent;
};

constexpr Fit kLocal = {6 << 10, 128};
constexpr Fit kLean = {3 << 10, 8192};

using Bands = std::array<int64_t, 2>;  // by input

int64_t table_bytes(const sparse::Step& step, const sparse::ProductAxes& axes, const Bands& bands,
                    int64_t depths) {
  const auto further = [](const sparse::Axis& axis) {
    return static_cast<int64_t>(further_modes(axis));
  };
  const auto of_axis = [&](const sparse::Axis& axis, int64_t count) {
    return count * (int64_t{sizeof(kernels::Band)} + round_up(4 * further(axis), 16));
  };
  const auto of_sheet = [&](const sparse::View& view, int64_t cells, int64_t modes) {
    return cells * static_cast<int64_t>(sizeof(kernels::Cell) +
                                        (view.factors.empty() ? 0 : sizeof(Scalar))) +
           round_up(4 * cells * (modes + std::ssize(axes.batch)), 16);
  };
  const auto& [left, right] = axes.free;
  return int64_t{sizeof(kernels::RaggedGroup)} + round_up(4 * std::ssize(axes.batch), 16) +
         of_axis(left, bands[0]) + of_axis(right, bands[1]) + of_axis(axes.depth, depths) +
         of_sheet(*step.a, bands[0] * depths, further(left) + further(axes.depth)) +
         of_sheet(*step.b, bands[1] * depths, further(right) + further(axes.depth)) +
         of_sheet(*step.d, bands[0] * bands[1], further(left) + further(right));
}

// Halves the side with more bands until they fit. False if they do not.
bool shrink(const sparse::Step& step, const sparse::ProductAxes& axes, const sparse::Group& group,
            const sparse::GroupShape& shape, const Fit& fit, Bands& bands) {
  const auto may_halve = [&](sparse::Role input) {
    const int64_t extent = shape.sides[shape.inputs[0] == input ? 0 : 1];
    return bands[input] > 1 && 1.0 * extent * ceil_div(bands[input], 2) >=
                                   1.0 * fit.least_extent * band_count(group, input);
  };
  while (table_bytes(step, axes, bands, group.depths) > fit.most_bytes) {
    const sparse::Role input =
        may_halve(sparse::kLeft) && (bands[0] >= bands[1] || !may_halve(sparse::kRight))
            ? sparse::kLeft
            : sparse::kRight;
    if (!may_halve(input)) {
      return false;
    }
    bands[input] = ceil_div(bands[input], 2);
  }
  return true;
}

}  // namespace

std::vector<ShapedGroup> shaped_groups(const sparse::Step& step, const sparse::ProductAxes& axes) {
  const bool is_scattered = step.a->is_scattered || step.b->is_scattered || step.d->is_scattered;
  std::vector<ShapedGroup> groups;
  for (const sparse::Group& whole : step.groups) {
    if (whole.depths == 0) {
      continue;
    }
    const sparse::GroupShape shape = axes.shape_of(step, whole);
    const Bands all = {whole.rows, whole.columns};
    Bands bands = all;
    if (!shrink(step, axes, whole, shape, kLocal, bands)) {
      groups.push_back({whole, shape, false, sizeof(kernels::RaggedGroup), false});
      continue;
    }
    shrink(step, axes, whole, shape, kLean, bands);
    for (int64_t row = 0; row < whole.rows; row += bands[0]) {
      for (int64_t column = 0; column < whole.columns; column += bands[1]) {
        sparse::Group part = whole;
        part.rows = std::min(bands[0], whole.rows - row);
        part.columns = std::min(bands[1], whole.columns - column);
        part.a += row * whole.depths;
        part.b += column * whole.depths;
        part.d += row * whole.d_pitch + column;
        groups.push_back({part, bands == all ? shape : axes.shape_of(step, part), true,
                          table_bytes(step, axes, {part.rows, part.columns}, part.depths),
                          is_scattered});
      }
    }
  }
  return groups;
}

}  // namespace einloom::detail::ragged
