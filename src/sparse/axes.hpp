// The modes of a step, as few and as long as the strides of all its blocks allow.
#pragma once

#include <array>

#include "sparse/step.hpp"

namespace einloom::detail::sparse {

enum Role : int { kLeft, kRight, kResult, kRoles };  // A, B and D

inline std::array<const View*, kRoles> views_of(const Step& step) {
  return {step.a.get(), step.b.get(), step.d.get()};
}

// Labels that continue each other in every block, the fastest first.
struct MergedMode {
  std::array<std::vector<int>, kRoles> parts;  // by role, its modes; empty if it has none

  int32_t stride(Role role, const View& view, int32_t block) const {
    return parts[role].empty() ? 0 : view.stride(block, parts[role][0]);
  }

  // The role must have the mode.
  int64_t extent(Role role, const View& view, int32_t block) const {
    int64_t product = 1;
    for (const int mode : parts[role]) {
      product *= view.extent(block, mode);
    }
    return product;
  }
};

// Modes that count through one index, the fastest first. None has an extent of 1 in all sections.
using Axis = std::vector<MergedMode>;

int64_t extent_along(const Axis& axis, Role role, const View& view, int32_t block);

// For a kernel that adds up each element of D by itself.
struct ListAxes {
  Axis outputs;
  Axis terms;

  explicit ListAxes(const Step& step);
};

// A group as a product of matrices. Its sides are exchanged if that makes D contiguous along the
// second.
struct GroupShape {
  std::array<Role, 2> inputs;  // of the two sides
  std::array<int64_t, 2> sides;
  int64_t depth;
  int64_t batch;
  std::array<bool, 2> runs_along_depth;  // whether a side's input is contiguous that way
};

// For a kernel that multiplies matrices.
struct ProductAxes {
  std::array<Axis, 2> free;  // by input
  Axis depth;
  Axis batch;

  explicit ProductAxes(const Step& step);

  // The group must have a depth.
  GroupShape shape_of(const Step& step, const Group& group) const;
};

inline int32_t band_count(const Group& group, Role input) {
  return input == kLeft ? group.rows : group.columns;
}

inline int32_t input_block(const Step& step, const Group& group, Role input, int32_t band,
                           int32_t depth) {
  return input == kLeft ? step.a_of(group, band, depth) : step.b_of(group, band, depth);
}

inline int32_t result_block(const Step& step, const Group& group, const GroupShape& shape,
                            int32_t first, int32_t second) {
  return shape.inputs[0] == kLeft ? step.d_of(group, first, second)
                                  : step.d_of(group, second, first);
}

}  // namespace einloom::detail::sparse
