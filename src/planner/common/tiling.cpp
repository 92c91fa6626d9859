#include "planner/common/tiling.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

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

AxisDealer::AxisDealer(const Modes& modes, Tensor inner_tensor, Tensor outer_tensor)
    : modes_(modes),
      inner_order_(memory_order(modes, inner_tensor)),
      outer_order_(memory_order(modes, outer_tensor)) {}

Tiling AxisDealer::deal(int inner_box, int outer_box, bool outer_is_short) const {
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

}  // namespace einloom::detail
