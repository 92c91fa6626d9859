// Cuts padded and channel-blocked index ranges into boxes that plain strides can describe.
#include <algorithm>

#include "problem/labelled_modes.hpp"
#include "support/fail.hpp"

namespace einloom::detail {
namespace {

struct Region {
  Modes modes;
  PerTensor<int64_t> origin = {};
  bool continues_sum = false;
};

// The regions of one mode's indices from `begin` to `end`. Each is a run of whole blocks of some
// size.
std::vector<Region> cut(const LabelledMode& mode, int64_t begin, int64_t end) {
  std::vector<int64_t> sizes(mode.block.begin(), mode.block.end());
  sizes.push_back(1);
  std::sort(sizes.begin(), sizes.end());
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  const auto offsets = [&](int64_t index) {
    return PerTensor<int64_t>{mode.offset(kA, index), mode.offset(kB, index),
                              mode.offset(kC, index), mode.offset(kD, index)};
  };
  std::vector<Region> regions;
  while (begin < end) {
    Region region{{}, offsets(begin), !mode.present[kD] && !regions.empty()};
    std::size_t level = 0;
    for (; level + 1 < sizes.size() && begin % sizes[level + 1] == 0 &&
           begin + sizes[level + 1] <= end;
         ++level) {
      region.modes.push_back({sizes[level + 1] / sizes[level], offsets(sizes[level])});
    }
    const int64_t stop =
        level + 1 < sizes.size() ? std::min(end, round_up(begin + 1, sizes[level + 1])) : end;
    const int64_t count = (stop - begin) / sizes[level];
    region.modes.push_back({count, offsets(sizes[level])});
    regions.push_back(std::move(region));
    begin += count * sizes[level];
  }
  return regions;
}

std::vector<Region> product(const std::vector<Region>& lefts, const std::vector<Region>& rights) {
  std::vector<Region> all;
  for (const Region& left : lefts) {
    for (const Region& right : rights) {
      Region both{joined(left.modes, right.modes), left.origin,
                  left.continues_sum || right.continues_sum};
      for (const Tensor tensor : kTensors) {
        both.origin[tensor] += right.origin[tensor];
      }
      all.push_back(std::move(both));
    }
  }
  return all;
}

Piece piece_of(const Formula& formula, PerTensor<TensorInfo> tensors, Region region,
               Binding binding) {
  for (const Tensor tensor : kTensors) {
    tensors[tensor].origin += region.origin[tensor];
  }
  if (region.continues_sum) {
    if (formula.with_b != Operator::Add) {
      fail(
          Status::NotSupported, "a reduction by ", formula.with_b,
          " cannot cover a channel-blocked mode that ends in a partial block; permute A to a plain "
          "layout first");
    }
    binding.role = Binding::Role::Accumulate;
    tensors[kC] = tensors[kD];
    for (Mode& mode : region.modes) {
      mode.stride[kC] = mode.stride[kD];
    }
  }
  return {{formula, tensors, region.modes}, binding};
}

// D's own modes, the slowest first, which keeps the slabs of a border as contiguous as they can be.
LabelledModes modes_of_d(const LabelledModes& modes) {
  LabelledModes own;
  for (LabelledMode mode : modes) {
    if (mode.present[kD]) {
      mode.stride = {0, 0, 0, mode.stride[kD]};
      mode.block = {1, 1, 1, mode.block[kD]};
      own.push_back(mode);
    }
  }
  std::stable_sort(own.begin(), own.end(), [](const auto& left, const auto& right) {
    return std::abs(left.stride[kD]) > std::abs(right.stride[kD]);
  });
  return own;
}

void add_fills(const TensorInfo& d, const LabelledModes& all_modes, Scalar padding_value,
               std::vector<Piece>& pieces) {
  const LabelledModes modes = modes_of_d(all_modes);
  // Modes before `interior` span only their inside, since their borders are filled already.
  const auto fill = [&](std::size_t which, int64_t begin, int64_t end, std::size_t interior,
                        Scalar value) {
    std::vector<Region> regions = cut(modes[which], begin, end);
    for (std::size_t i = 0; i < modes.size() && !regions.empty(); ++i) {
      const LabelledMode& mode = modes[i];
      if (i != which) {
        regions = product(regions, i < interior ? cut(mode, mode.left, mode.left + mode.extent)
                                                : cut(mode, 0, mode.extent_in(kD)));
      }
    }
    for (const Region& region : regions) {
      pieces.push_back(
          piece_of({Kind::Map}, {{{}, {}, {}, d}}, region, {Binding::Role::Fill, value}));
    }
  };
  for (std::size_t i = 0; i < modes.size(); ++i) {
    const LabelledMode& mode = modes[i];
    const int64_t whole = mode.extent_in(kD);
    fill(i, 0, mode.left, i, padding_value);
    fill(i, whole - mode.right, whole, i, padding_value);
    fill(i, whole, round_up(whole, mode.block[kD]), 0, 0);
  }
}

}  // namespace

std::vector<Piece> make_pieces(const Formula& formula, const PerTensor<TensorInfo>& tensors,
                               const LabelledModes& modes, Scalar padding_value) {
  const bool empty_sum = std::any_of(modes.begin(), modes.end(), [](const LabelledMode& mode) {
    return !mode.present[kD] && mode.extent == 0;
  });
  std::vector<Region> regions(1);
  for (const LabelledMode& mode : modes) {
    if (mode.present[kD] || !empty_sum) {
      std::vector<Region> own = cut(mode, 0, mode.extent);
      for (Region& region : own) {
        region.origin[kD] += mode.offset(kD, mode.left);
      }
      regions = product(regions, own);
    }
  }
  // A region that starts a sum precedes those that continue it, as each mode's regions ascend.
  std::vector<Piece> pieces;
  pieces.reserve(regions.size());
  for (Region& region : regions) {
    pieces.push_back(piece_of(formula, tensors, std::move(region), {}));
  }
  add_fills(tensors[kD], modes, padding_value, pieces);
  return pieces;
}

}  // namespace einloom::detail
