#include "planner/fused/banks.hpp"

#include <limits>

namespace einloom::detail::fused {
namespace {

constexpr int kWavefrontBytes = 128;
constexpr int kSamples = 3;  // of each pattern
constexpr int kFreePadding = 48;

// A value has fewer than 2^16 elements, and so at most this many modes that are longer than 1.
constexpr int kMostAxes = 16;
using Coordinates = std::array<std::uint16_t, kMostAxes>;

// The lanes of one wavefront. Lanes that name one element count once.
struct Sample {
  SmallVector<Coordinates, 32> lanes;
  std::array<int, 32> offsets = {};  // along the axes that have their strides
};

class Placer {
 public:
  Placer(const Scope& scope, const Box& box, int value)
      : box_(box), banks_(kWavefrontBytes / scope.bytes), sector_(kSectorBytes / scope.bytes) {
    axis_of_.fill(-1);
    for (const Group::Leg& leg : scope.group.values[value].legs) {
      if (box[leg.mode] > 1) {
        axis_of_[leg.mode] = static_cast<int>(modes_.size());
        modes_.push_back(leg.mode);
        volume_ *= box[leg.mode];
      }
    }
  }

  Placement run(std::span<const LanePattern> patterns, const Vectors& vectors,
                double most_padding) {
    for (const LanePattern& pattern : patterns) {
      if (!pattern.is_rare) {
        add_samples(pattern);
      }
    }
    Placement placement{Box(box_.size()), 1, 0, vectors};
    int dense_modes = vectors.modes;
    int outer = volume_;
    double spare = std::max<double>(most_padding * volume_, most_padding > 0 ? kFreePadding : 0);
    for (const int mode : order(patterns[0], vectors.modes)) {
      const int axis = axis_of_[mode];
      placed_ |= 1U << axis;
      int stride = placement.size;
      if (dense_modes-- <= 0) {
        stride = static_cast<int>(round_up(stride, vectors.elements));
        const int pad = best_pad(axis, stride, vectors.elements, static_cast<int>(spare / outer));
        stride += pad;
        spare -= pad * outer;
      }
      for (Sample& sample : samples_) {
        for (std::size_t lane = 0; lane < sample.lanes.size(); ++lane) {
          sample.offsets[lane] += sample.lanes[lane][axis] * stride;
        }
      }
      placement.strides[mode] = stride;
      placement.size = stride * box_[mode];
      outer /= box_[mode];
    }
    classify_lanes();
    placement.conflicts = conflicts_with(0, 0);
    return placement;
  }

 private:
  void add_coordinates(const Digits& digits, int index, Coordinates& coordinates) const {
    index = std::min(index, count_of(digits) - 1);
    for (const auto* digit = digits.begin(); index != 0; ++digit) {
      if (axis_of_[digit->mode] >= 0) {
        coordinates[axis_of_[digit->mode]] = index % digit->count;
      }
      index /= digit->count;
    }
  }

  void add_samples(const LanePattern& pattern) {
    using Columns = LanePattern::Columns;
    const int low_lanes = std::min(pattern.low_lanes, banks_);
    const int groups = banks_ / low_lanes;
    const auto column = [](int position) {
      return position / 8 * 8 + static_cast<int>(kernels::column_of_fragment(position % 8));
    };
    for (int first = 0; first < std::min(kSamples * groups, count_of(*pattern.high));
         first += groups) {
      Sample& sample = samples_.emplace_back();
      for (int lane = 0; lane < banks_; ++lane) {
        const int low = lane % low_lanes;
        const int high = first + lane / low_lanes;
        Coordinates coordinates{};
        add_coordinates(*pattern.high, pattern.columns == Columns::High ? column(high) : high,
                        coordinates);
        if (pattern.low != nullptr) {
          add_coordinates(*pattern.low, pattern.columns == Columns::Low ? column(2 * low) : low,
                          coordinates);
        }
        if (std::ranges::find(sample.lanes, coordinates) == sample.lanes.end()) {
          sample.lanes.push_back(coordinates);
          varying_ |= differing_axes(coordinates, sample.lanes[0]);
        }
      }
    }
  }

  static unsigned differing_axes(const Coordinates& left, const Coordinates& right) {
    unsigned axes = 0;
    for (int axis = 0; axis < kMostAxes; ++axis) {
      axes |= left[axis] != right[axis] ? 1U << axis : 0;
    }
    return axes;
  }

  // The other modes along which lanes lie go outermost, where padding costs least.
  ModeList order(const LanePattern& leading, int dense_modes) const {
    ModeList modes;
    int lanes = leading.low_lanes;
    for (const Digit& digit : *leading.high) {
      if ((lanes < banks_ || std::ssize(modes) < dense_modes) && axis_of_[digit.mode] >= 0) {
        modes.push_back(digit.mode);
        lanes *= digit.count;
      }
    }
    for (const unsigned varies : {0U, 1U}) {
      for (const int mode : modes_) {
        if ((varying_ >> axis_of_[mode] & 1) == varies &&
            std::ranges::find(modes, mode) == modes.end()) {
          modes.push_back(mode);
        }
      }
    }
    return modes;
  }

  // Lanes that differ along an axis with no stride yet can still be kept apart by that.
  void classify_lanes() {
    classes_.clear();
    for (const Sample& sample : samples_) {
      auto& classes = classes_.emplace_back();
      for (std::size_t lane = 0; lane < sample.lanes.size(); ++lane) {
        while ((varying_ & ~placed_) != 0 &&
               (differing_axes(sample.lanes[lane], sample.lanes[classes[lane]]) & ~placed_) != 0) {
          ++classes[lane];
        }
      }
    }
  }

  int conflicts_with(int axis, int stride) const {
    int conflicts = 0;
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      const Sample& sample = samples_[i];
      std::array<unsigned, 32> taken = {};
      for (std::size_t lane = 0; lane < sample.lanes.size(); ++lane) {
        const unsigned bank =
            1U << ((sample.offsets[lane] + sample.lanes[lane][axis] * stride) & (banks_ - 1));
        conflicts += (taken[classes_[i][lane]] & bank) != 0 ? 1 : 0;
        taken[classes_[i][lane]] |= bank;
      }
    }
    return conflicts;
  }

  // Whole sectors go first, as cp.async fetches one twice if its halves land apart.
  int best_pad(int axis, int stride, int unit, int most) {
    if ((varying_ >> axis & 1) == 0) {
      return 0;
    }
    classify_lanes();
    int best = 0;
    int least = std::numeric_limits<int>::max();
    for (const int step : {std::max(unit, sector_), unit}) {
      for (int pad = 0; pad <= std::min(most, banks_ - 1) && least > 0; pad += step) {
        if (const int conflicts = conflicts_with(axis, stride + pad); conflicts < least) {
          best = pad;
          least = conflicts;
        }
      }
    }
    return best;
  }

  const Box& box_;
  int banks_;
  int sector_;
  ModeList modes_;
  std::array<int, Group::kMostModes> axis_of_{};
  int volume_ = 1;
  std::vector<Sample> samples_;
  std::vector<std::array<std::uint8_t, 32>> classes_;
  unsigned varying_ = 0;
  unsigned placed_ = 0;
};

}  // namespace

int count_of(const Digits& digits) {
  int count = 1;
  for (const Digit& digit : digits) {
    count *= digit.count;
  }
  return count;
}

Placement place_value(const Scope& scope, const Box& box, int value,
                      std::span<const LanePattern> patterns, const Vectors& vectors,
                      double most_padding) {
  return Placer(scope, box, value).run(patterns, vectors, most_padding);
}

}  // namespace einloom::detail::fused
