// How one side of the problem (M, N or K) is cut into boxes, and what that means for memory access.
#pragma once

#include <memory>

#include "problem/problem.hpp"

namespace einloom::detail {

constexpr int kMaxVectorBytes = 16;
constexpr int64_t kWidestPitch = 128;

// What the planner may assume of a tensor's addresses.
struct Alignment {
  int max_vector;  // elements, as far as the pointer and the origin allow
  int64_t pitch;   // elements; runs start on multiples of this, or of their own length
  std::array<int, 4> unaligned_modes;       // [i]: strides that are no multiple of 2^i
  std::array<int64_t, 7> widest_unaligned;  // [i]: the largest that is no multiple of 2^(i + 1)

  // The largest power of two, up to kWidestPitch, that divides all strides from this one on.
  int64_t pitch_from(int64_t least_stride) const;
};

// With `aligned_pointers` the user's pointers are taken to be multiples of 16 bytes.
PerTensor<Alignment> alignments_of(const Problem& problem, bool aligned_pointers);

// Modes read as one index, the first fastest, and the stretch of that index that a tile takes.
struct TiledAxis {
  Modes modes;
  int box = 1;
  int64_t extent = 1;

  TiledAxis() = default;
  TiledAxis(const Modes& axis_modes, int64_t axis_box);

  // The modes, or a single one if they continue each other in this tensor.
  Modes modes_in(Tensor tensor) const;

  int64_t tiles() const { return ceil_div(extent, box); }

  // The size of the tensor's stride along the start of the axis; the largest int64 if it has none.
  int64_t leading_stride(Tensor tensor) const;

  // The most elements that one aligned access can take along this axis.
  int vector_width(Tensor tensor, const Alignment& alignment) const;
};

// A side has two axes when two tensors are contiguous in different modes of it.
struct Tiling {
  TiledAxis inner;
  TiledAxis outer;
  bool outer_leads = false;  // consecutive tiles advance along the outer axis

  int positions() const { return inner.box * outer.box; }
  int64_t tiles() const { return inner.tiles() * outer.tiles(); }
  int64_t extent() const { return inner.extent * outer.extent; }
};

using SharedTiling = std::shared_ptr<const Tiling>;

// Shares modes out between two axes that follow the memory orders of two tensors.
class AxisSplitter {
 public:
  AxisSplitter(const Modes& modes, Tensor inner_tensor, Tensor outer_tensor);

  // One axis gets just enough modes to fill its box, and leads. The outer axis is empty if the
  // modes do not suffice.
  Tiling split(int inner_box, int outer_box, bool outer_is_short) const;

 private:
  const Modes& modes_;
  SmallVector<int, 16> inner_order_;
  SmallVector<int, 16> outer_order_;
};

// The modes that an input shares with D alone.
class FreeSide {
 public:
  FreeSide(const Problem& problem, Tensor input);

  // Up to `most` tilings of at most `capacity` positions, the most promising first.
  std::vector<SharedTiling> tilings(int capacity, std::size_t most) const;

  // Tilings whose inner axis is one mode, so that no tile crosses its end. Those that start with
  // the input's contiguous mode suit a tensor map, and those that start with D's let a warp store
  // longer runs.
  std::vector<SharedTiling> cut_tilings(int capacity, bool for_tensor_map) const;

 private:
  double cost(const Tiling& tiling, int capacity) const;
  Tiling two_axes(int inner_box, int capacity) const;

  const Problem& problem_;
  Tensor input_;
  Modes by_input_;
  AxisSplitter splitter_;
  Tiling depth_;
  Tiling other_side_;
  bool input_is_larger_;
};

}  // namespace einloom::detail
