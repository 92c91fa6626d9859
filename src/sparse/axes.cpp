#include "sparse/axes.hpp"

#include <algorithm>
#include <cstdlib>

namespace einloom::detail::sparse {
namespace {

// The labels of a view that are worth a loop, by ascending stride in its largest block.
Labels by_stride(const View& view) {
  if (view.count() == 0) {
    return {};
  }
  const auto block = static_cast<int32_t>(std::max_element(view.sizes.begin(), view.sizes.end()) -
                                          view.sizes.begin());
  Labels labels;
  for (std::size_t mode = view.rank(); mode-- > 0;) {
    const std::vector<int64_t>& extents = view.sections[mode];
    if (*std::max_element(extents.begin(), extents.end()) > 1) {
      labels.push_back(view.labels[mode]);
    }
  }
  const auto key = [&](int32_t label) {
    const int mode = view.mode_of(label);
    return std::pair(std::abs(int64_t{view.stride(block, mode)}), view.extent(block, mode));
  };
  std::stable_sort(labels.begin(), labels.end(),
                   [&](int32_t left, int32_t right) { return key(left) < key(right); });
  return labels;
}

bool continues(const View& view, int32_t inner_label, int32_t outer_label) {
  const int inner = view.mode_of(inner_label);
  const int outer = view.mode_of(outer_label);
  if (inner == kAbsent || outer == kAbsent) {
    return inner == outer;
  }
  for (int32_t block = 0; block < view.count(); ++block) {
    if (view.stride(block, outer) != view.stride(block, inner) * view.extent(block, inner)) {
      return false;
    }
  }
  return true;
}

template <class Belongs>
Axis merged(const Step& step, Labels labels, Belongs belongs) {
  std::erase_if(labels, [&](int32_t label) { return !belongs(label); });
  const std::array<const View*, kRoles> views = views_of(step);
  Axis axis;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (i == 0 || !std::all_of(views.begin(), views.end(), [&](const View* view) {
          return view == nullptr || continues(*view, labels[i - 1], labels[i]);
        })) {
      axis.emplace_back();
    }
    for (int role = 0; role < kRoles; ++role) {
      if (views[role] != nullptr && views[role]->has(labels[i])) {
        axis.back().parts[role].push_back(views[role]->mode_of(labels[i]));
      }
    }
  }
  return axis;
}

// Of the first mode that a block has more than one position of.
int64_t leading_stride(const Axis& axis, Role role, const View& view, int32_t block) {
  for (const MergedMode& mode : axis) {
    if (mode.extent(role, view, block) > 1) {
      return std::abs(int64_t{mode.stride(role, view, block)});
    }
  }
  return INT64_MAX;
}

struct BandSum {
  int64_t extent = 0;
  int32_t thickest = 0;
};

template <class Extent>
BandSum sum_bands(int32_t count, Extent extent_of) {
  BandSum sum;
  int64_t most = 0;
  for (int32_t band = 0; band < count; ++band) {
    const int64_t extent = extent_of(band);
    sum.extent += extent;
    if (extent > most) {
      most = extent;
      sum.thickest = band;
    }
  }
  return sum;
}

}  // namespace

int64_t extent_along(const Axis& axis, Role role, const View& view, int32_t block) {
  int64_t product = 1;
  for (const MergedMode& mode : axis) {
    product *= mode.extent(role, view, block);
  }
  return product;
}

ListAxes::ListAxes(const Step& step)
    : outputs(merged(step, by_stride(*step.d), [](int32_t /*label*/) { return true; })) {
  const View& larger = step.b && step.b->element_count > step.a->element_count ? *step.b : *step.a;
  terms = merged(step, by_stride(larger), [&](int32_t label) { return !step.d->has(label); });
}

ProductAxes::ProductAxes(const Step& step) {
  const std::array<const View*, kRoles> views = views_of(step);
  std::array<Labels, kRoles> orders;
  std::array<double, kRoles> traffic{};
  // An input is read again for each tile along the other side.
  constexpr double kTileSide = 64;
  const double rereads = size_of(step).multiply_adds / kTileSide;
  for (int role = 0; role < kRoles; ++role) {
    orders[role] = by_stride(*views[role]);
    traffic[role] = views[role]->element_count + (role == kResult ? 0 : rereads);
  }
  // Of the two tensors that have an axis, it follows one that is contiguous along it, and else the
  // busier.
  const auto along = [&](Role first, Role second, Role third) {
    const auto belongs = [&](int32_t label) {
      return views[first]->has(label) && views[second]->has(label) && !views[third]->has(label);
    };
    const auto claim = [&](Role role) {
      return std::pair(!orders[role].empty() && belongs(orders[role][0]), traffic[role]);
    };
    return merged(step, orders[claim(first) >= claim(second) ? first : second], belongs);
  };
  free = {along(kLeft, kResult, kRight), along(kRight, kResult, kLeft)};
  depth = along(kLeft, kRight, kResult);
  batch = merged(step, orders[kResult],
                 [&](int32_t label) { return step.a->has(label) && step.b->has(label); });
}

GroupShape ProductAxes::shape_of(const Step& step, const Group& group) const {
  const std::array<const View*, kRoles> views = views_of(step);
  const BandSum depths = sum_bands(group.depths, [&](int32_t band) {
    return extent_along(depth, kLeft, *step.a, step.a_of(group, 0, band));
  });
  std::array<BandSum, 2> sides;
  std::array<bool, 2> runs_along_depth{};
  for (const Role input : {kLeft, kRight}) {
    const View& view = *views[input];
    sides[input] = sum_bands(band_count(group, input), [&](int32_t band) {
      return extent_along(free[input], input, view, input_block(step, group, input, band, 0));
    });
    const int32_t block = input_block(step, group, input, sides[input].thickest, depths.thickest);
    runs_along_depth[input] =
        leading_stride(depth, input, view, block) < leading_stride(free[input], input, view, block);
  }
  const int32_t block = step.d_of(group, sides[kLeft].thickest, sides[kRight].thickest);
  const bool is_exchanged = leading_stride(free[kLeft], kResult, *step.d, block) <
                            leading_stride(free[kRight], kResult, *step.d, block);
  const Role first = is_exchanged ? kRight : kLeft;
  const Role second = is_exchanged ? kLeft : kRight;
  return {.inputs = {first, second},
          .sides = {sides[first].extent, sides[second].extent},
          .depth = depths.extent,
          .batch = extent_along(batch, kResult, *step.d, block),
          .runs_along_depth = {runs_along_depth[first], runs_along_depth[second]}};
}

}  // namespace einloom::detail::sparse
