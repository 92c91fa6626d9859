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
class AxisDealer {
 public:
  AxisDealer(const Modes& modes, Tensor inner_tensor, Tensor outer_tensor);

  // One axis gets just enough modes to fill its box, and leads. The outer axis is empty if the
  // modes do not suffice.
  Tiling deal(int inner_box, int outer_box, bool outer_is_short) const;

 private:
  const Modes& modes_;
  SmallVector<int, 16> inner_order_;
  SmallVector<int, 16> outer_order_;
};

}  // namespace einloom::detail
