// One tile of a group of blocks, on the micro-kernels. Their vectors follow the second side, along
// which D is contiguous. A complex number there becomes a 2 x 2 matrix of reals.
#include <algorithm>

#include "cpu/block_access.hpp"
#include "cpu/block_step.hpp"
#include "cpu/scratch.hpp"

namespace einloom::detail::cpu {
namespace {

// A tile's panels of vectors then take half a megabyte, and stay in L2.
constexpr int64_t kMostTileBytes = 3072;  // along a side
constexpr int64_t kMostStepReals = 168;
constexpr int64_t kMostTileSide = 768;
constexpr int64_t kTileUnit = 48;  // a multiple of each micro-kernel's sides

int64_t even_share(int64_t extent, int64_t most, int64_t unit) {
  return std::min(round_up(ceil_div(extent, ceil_div(extent, most)), unit), extent);
}

struct Range {
  int64_t first;
  int64_t count;
};

// Calls visit(band, its own indices, where they start in the range).
template <class Visit>
void for_each_band(const std::vector<int64_t>& starts, Range range, Visit visit) {
  const int64_t end = range.first + range.count;
  for (auto next = std::upper_bound(starts.begin(), starts.end(), range.first) - 1; *next < end;
       ++next) {
    const int64_t first = std::max(*next, range.first);
    visit(static_cast<std::int32_t>(next - starts.begin()),
          Range{first - *next, std::min(next[1], end) - first}, first - range.first);
  }
}

// Elements that are adjacent both in a block and in a tile.
struct Stretch {
  std::int32_t in_block;
  std::int32_t in_tile;
  std::int32_t count;
};

template <class T>
class PackedTask {
 public:
  PackedTask(const sparse::Step& step, const sparse::ProductAxes& axes, const PackedGroup& group,
             int64_t task, const sparse::StepCall& call)
      : step_(step), axes_(axes), group_(group), call_(call) {
    for (const int side : {1, 0}) {
      const int64_t first = task % group.tiles[side] * group.tile[side];
      ranges_[side] = {first, std::min(group.tile[side], group.shape.sides[side] - first)};
      task /= group.tiles[side];
    }
    batch_ = task;
  }

  bool run() {
    const int64_t depth = group_.shape.depth;
    const int64_t step = even_share(depth, kMostStepReals / kParts, 1);
    const int64_t panels = ceil_div(ranges_[1].count * kParts, kernel_.rows);
    const int64_t rows = round_up(ranges_[0].count, kernel_.columns);
    constexpr int64_t kLine = 64 / sizeof(Real);
    pitch_ = round_up_to_odd(panels * kernel_.rows, kLine);
    const int64_t vector_reals = round_up(panels * kernel_.rows * step * kParts, kLine);
    const int64_t scalar_reals = round_up(rows * step * kParts, kLine);
    const BorrowedScratch scratch((vector_reals + scalar_reals + rows * pitch_) * sizeof(Real));
    if (scratch.data() == nullptr) {
      return false;
    }
    Real* vectors = reinterpret_cast<Real*>(scratch.data());
    Real* scalars = vectors + vector_reals;
    sums_ = scalars + scalar_reals;
    if (call_.alpha == 0.0) {
      std::fill_n(sums_, rows * pitch_, 0);
    }
    for (int64_t done = 0; done < depth && call_.alpha != 0.0; done += step) {
      const Range terms = {done, std::min(step, depth - done)};
      const int64_t reals = terms.count * kParts;
      std::fill_n(vectors + (panels - 1) * kernel_.rows * reals, kernel_.rows * reals, 0);
      pack<true>(terms, vectors);
      pack<false>(terms, scalars);
      for (int64_t row = 0; row < ranges_[0].count; row += kernel_.columns) {
        StripProduct<Real> strip{panels,
                                 reals,
                                 vectors,
                                 kernel_.rows * reals,
                                 scalars + row * reals,
                                 sums_ + row * pitch_,
                                 pitch_,
                                 done == 0};
        kernel_.multiply[std::min<int64_t>(kernel_.columns, ranges_[0].count - row) - 1](strip);
      }
    }
    store();
    return true;
  }

 private:
  using Real = decltype(std::real(T{}));
  static constexpr int64_t kParts = kIsComplexNumber<T> ? 2 : 1;

  std::int32_t batch_offset(const BlockOf& own) const {
    std::int32_t offset = 0;
    if (batch_ != 0) {
      fill_offsets(axes_.batch, own, own, batch_, {&offset, 1});
    }
    return offset;
  }

  // Index i of the tile lies at (i / width) * pitch + i % width.
  std::span<const Stretch> find_stretches(const sparse::Axis& axis, const BlockOf& own, Range range,
                                          int64_t start, int64_t width, int64_t pitch) {
    fill_offsets(axis, own, own, range.first, std::span(offsets_).first(range.count));
    std::size_t count = 0;
    int64_t panel = start / width * pitch;
    int64_t lane = start % width;
    for (int64_t i = 0; i < range.count; ++i) {
      if (i == 0 || lane == 0 || offsets_[i] != offsets_[i - 1] + 1) {
        stretches_[count++] = {offsets_[i], static_cast<std::int32_t>(panel + lane), 0};
      }
      ++stretches_[count - 1].count;
      if (++lane == width) {
        lane = 0;
        panel += pitch;
      }
    }
    return std::span(stretches_).first(count);
  }

  // `line` is the reals from one real term to the next.
  template <bool IsVectorSide>
  static void put(Real* target, int64_t index, int64_t line, T value) {
    if constexpr (kParts == 1) {
      target[index] = value;
    } else if constexpr (IsVectorSide) {
      target[2 * index] = target[line + 2 * index + 1] = value.real();
      target[2 * index + 1] = value.imag();
      target[line + 2 * index] = -value.imag();
    } else {
      target[index] = value.real();
      target[line + index] = value.imag();
    }
  }

  template <bool IsVectorSide>
  void pack(Range terms, Real* panels) {
    constexpr int kSide = IsVectorSide ? 1 : 0;
    const sparse::Role role = group_.shape.inputs[kSide];
    const sparse::View& view = *views_of(step_)[role];
    const int64_t line = IsVectorSide ? kernel_.rows : kernel_.columns;
    const int64_t width = IsVectorSide ? line / kParts : line;
    for_each_band(
        group_.starts[kSide], ranges_[kSide], [&](std::int32_t band, Range free, int64_t start) {
          for_each_band(
              group_.starts[2], terms, [&](std::int32_t depth, Range summed, int64_t first_term) {
                const BlockOf own{role, view, input_block(step_, group_.group, role, band, depth)};
                const T* data =
                    block_data<T>(view, role == sparse::kLeft ? call_.a : call_.b, own.block) +
                    batch_offset(own);
                std::array<std::int32_t, kMostStepReals> along;
                fill_offsets(axes_.depth, own, own, summed.first,
                             std::span(along).first(summed.count));
                const std::span<const Stretch> stretches = find_stretches(
                    axes_.free[role], own, free, start, width, width * terms.count * kParts);
                const auto copy = [&](auto changed) {
                  for (const Stretch stretch : stretches) {
                    Real* target = panels + first_term * kParts * line;
                    for (int64_t k = 0; k < summed.count; ++k, target += kParts * line) {
                      const T* source = data + stretch.in_block + along[k];
                      if (stretch.count == 1) {
                        put<IsVectorSide>(target, stretch.in_tile, line, changed(*source));
                        continue;
                      }
#pragma omp simd
                      for (int64_t i = 0; i < stretch.count; ++i) {
                        put<IsVectorSide>(target, stretch.in_tile + i, line, changed(source[i]));
                      }
                    }
                  }
                };
                if (const auto factor = number_as<T>(view.factor(own.block));
                    view.conjugates || factor != T{1}) {
                  copy([&](T value) {
                    return scaled_by(conjugated_if(view.conjugates, value), factor);
                  });
                } else {
                  copy([](T value) { return value; });
                }
              });
        });
  }

  void store() {
    const auto alpha = number_as<T>(call_.alpha);
    const auto beta = number_as<T>(call_.beta);
    const sparse::GroupShape& shape = group_.shape;
    for_each_band(
        group_.starts[0], ranges_[0], [&](std::int32_t row_band, Range rows, int64_t top) {
          for_each_band(
              group_.starts[1], ranges_[1], [&](std::int32_t band, Range columns, int64_t left) {
                const BlockOf own{sparse::kResult, *step_.d,
                                  result_block(step_, group_.group, shape, row_band, band)};
                const std::span<const Stretch> stretches = find_stretches(
                    axes_.free[shape.inputs[1]], own, columns, left, kMostTileSide, 0);
                fill_offsets(axes_.free[shape.inputs[0]], own, own, rows.first,
                             std::span(offsets_).first(rows.count));
                const int64_t batch = batch_offset(own);
                T* d = block_data<T>(own.view, call_.d, own.block) + batch;
                const auto write = [&](auto result) {
                  for (int64_t row = 0; row < rows.count; ++row) {
                    const T* sums = reinterpret_cast<const T*>(sums_ + (top + row) * pitch_);
                    for (const Stretch stretch : stretches) {
                      const int64_t first = offsets_[row] + stretch.in_block;
#pragma omp simd
                      for (int64_t i = 0; i < stretch.count; ++i) {
                        d[first + i] =
                            result(scaled_by(sums[stretch.in_tile + i], alpha), first + i);
                      }
                    }
                  }
                };
                if (call_.beta == 0.0) {
                  write([](T value, int64_t /*offset*/) { return value; });
                } else {
                  const T* c = block_data<T>(own.view, call_.c, own.block) + batch;
                  write(
                      [&](T value, int64_t offset) { return value + scaled_by(c[offset], beta); });
                }
              });
        });
  }

  const sparse::Step& step_;
  const sparse::ProductAxes& axes_;
  const PackedGroup& group_;
  const sparse::StepCall& call_;
  const MicroKernel<Real>& kernel_ = instruction_sets()[0].kernel<Real>();
  std::array<Range, 2> ranges_{};
  int64_t batch_ = 0;
  Real* sums_ = nullptr;
  int64_t pitch_ = 0;
  std::array<std::int32_t, kMostTileSide> offsets_;
  std::array<Stretch, kMostTileSide> stretches_;
};

}  // namespace

PackedGroup::PackedGroup(const sparse::Step& step, const sparse::ProductAxes& axes,
                         const sparse::Group& given, const sparse::GroupShape& found)
    : group(given), shape(found), starts{{{0}, {0}, {0}}}, tile{}, tiles{} {
  for (const int side : {0, 1}) {
    const sparse::Role role = shape.inputs[side];
    for (std::int32_t band = 0; band < band_count(group, role); ++band) {
      starts[side].push_back(starts[side].back() +
                             extent_along(axes.free[role], role, *views_of(step)[role],
                                          input_block(step, group, role, band, 0)));
    }
    tile[side] =
        even_share(shape.sides[side], kMostTileBytes / element_bytes(step.type()), kTileUnit);
    tiles[side] = ceil_div(shape.sides[side], tile[side]);
  }
  for (std::int32_t band = 0; band < group.depths; ++band) {
    starts[2].push_back(starts[2].back() + extent_along(axes.depth, sparse::kLeft, *step.a,
                                                        step.a_of(group, 0, band)));
  }
}

bool run_packed_task(const sparse::Step& step, const sparse::ProductAxes& axes,
                     const PackedGroup& group, int64_t task, const sparse::StepCall& call) {
  bool has_run = false;
  with_element<std::complex>(step.type(), [&]<class T>(T /*element*/) {
    has_run = PackedTask<T>(step, axes, group, task, call).run();
  });
  return has_run;
}

}  // namespace einloom::detail::cpu
