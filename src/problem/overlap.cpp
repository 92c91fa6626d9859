#include "problem/overlap.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "einloom/tensor.hpp"
#include "support/integers.hpp"

namespace einloom::detail {
namespace {

using Step = Footprint::Step;

// Decides whether some sum of x[i] * bytes[i], with 0 <= x[i] <= count[i], lies in a window.
class StepSum {
 public:
  void add(std::span<const Step> steps) {
    std::copy(steps.begin(), steps.end(), steps_.begin() + size_);
    size_ += steps.size();
  }

  Overlap reaches(int64_t low, int64_t high) {
    simplify();
    const bool found = search(0, low, high);
    if (budget_ <= 0) {
      return Overlap::Unknown;
    }
    return found ? Overlap::Yes : Overlap::No;
  }

 private:
  static constexpr std::size_t kCapacity = 2 * kMaxRank + 1;

  // A step that continues a shorter one without a gap joins it. Dense blocks become one step.
  void simplify() {
    std::sort(steps_.begin(), steps_.begin() + size_,
              [](const Step& left, const Step& right) { return left.bytes < right.bytes; });
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      const Step step = steps_[i];
      Step* last = kept > 0 ? &steps_[kept - 1] : nullptr;
      if (last != nullptr && step.bytes % last->bytes == 0 &&
          step.bytes / last->bytes <= last->count + 1) {
        last->count += step.bytes / last->bytes * step.count;
      } else {
        steps_[kept++] = step;
      }
    }
    size_ = kept;
    std::reverse(steps_.begin(), steps_.begin() + size_);
    span_[size_] = 0;
    gcd_[size_] = 0;
    for (std::size_t i = size_; i-- > 0;) {
      span_[i] = span_[i + 1] + steps_[i].bytes * steps_[i].count;
      gcd_[i] = std::gcd(gcd_[i + 1], steps_[i].bytes);
    }
  }

  bool search(std::size_t first, int64_t low, int64_t high) {
    low = std::max<int64_t>(low, 0);
    high = std::min(high, span_[first]);
    if (low > high || first == size_) {
      return low <= high;
    }
    if (high / gcd_[first] * gcd_[first] < low) {
      return false;
    }
    const Step& step = steps_[first];
    const int64_t fewest = ceil_div(std::max<int64_t>(low - span_[first + 1], 0), step.bytes);
    for (int64_t x = std::min(step.count, high / step.bytes); x >= fewest && --budget_ > 0; --x) {
      if (search(first + 1, low - x * step.bytes, high - x * step.bytes)) {
        return true;
      }
    }
    return false;
  }

  std::array<Step, kCapacity> steps_{};
  std::array<int64_t, kCapacity + 1> span_{};
  std::array<int64_t, kCapacity + 1> gcd_{};
  std::size_t size_ = 0;
  int64_t budget_ = int64_t{1} << 22;
};

int64_t distance(const void* from, const void* to) {
  return static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(to) -
                              reinterpret_cast<std::uintptr_t>(from));
}

}  // namespace

// Two index tuples meet if their differences d[i] give a sum of 0. Let `lead` be the first step
// with d > 0; shifting every later d by its count makes all unknowns non-negative.
void Footprint::add_mode(std::int64_t extent, std::int64_t stride, std::int64_t block) {
  if (extent == 0 || begin == end) {
    *this = {{}, 0, 0, element_bytes};
    return;
  }
  const auto add = [&](std::int64_t bytes, std::int64_t count) {
    if (bytes != 0 && count > 0) {
      const auto shorter = std::find_if(steps.begin(), steps.end(), [&](const Step& step) {
        return step.bytes < std::abs(bytes);
      });
      steps.insert(shorter, {std::abs(bytes), count});
      (bytes < 0 ? begin : end) += bytes * count;
    }
  };
  if (extent > block) {
    add(stride * element_bytes, (extent - 1) / block);
  }
  add(element_bytes, block - 1);
}

Footprint footprint_of(const TensorDescriptor& tensor) {
  Footprint footprint = Footprint::of_element(traits_of(tensor.type()).bytes);
  const std::optional<ChannelBlock>& block = tensor.block();
  for (std::size_t i = 0; i < tensor.rank(); ++i) {
    footprint.add_mode(tensor.extents()[i], tensor.strides()[i],
                       block && block->mode == i ? block->size : 1);
  }
  return footprint;
}

Overlap overlaps_itself(const Footprint& tensor) {
  for (std::size_t lead = 0; lead < tensor.steps.size(); ++lead) {
    const Step& step = tensor.steps[lead];
    std::vector<Step> unknowns = {{step.bytes, step.count - 1}};
    int64_t target = -step.bytes;
    for (std::size_t i = lead + 1; i < tensor.steps.size(); ++i) {
      unknowns.push_back({tensor.steps[i].bytes, 2 * tensor.steps[i].count});
      target += tensor.steps[i].bytes * tensor.steps[i].count;
    }
    if (target < 0) {
      continue;
    }
    StepSum sum;
    sum.add(unknowns);
    if (const Overlap result = sum.reaches(target, target); result != Overlap::No) {
      return result;
    }
  }
  return Overlap::No;
}

// Counting the first tensor up from its start and the second down from its end, the two offsets of
// a shared byte add up to the distance between those points, less at most an element of each.
Overlap overlap(const void* first_pointer, const Footprint& first, const void* second_pointer,
                const Footprint& second) {
  const int64_t shift = distance(first_pointer, second_pointer);
  if (first.begin == first.end || second.begin == second.end || shift >= first.end - second.begin ||
      shift <= first.begin - second.end) {
    return Overlap::No;
  }
  StepSum sum;
  sum.add(first.steps);
  sum.add(second.steps);
  const int64_t gap = shift + second.end - 1 - first.begin;
  return sum.reaches(gap - (first.element_bytes - 1) - (second.element_bytes - 1), gap);
}

Overlap overlap_with_range(const void* pointer, const Footprint& tensor, const void* range,
                           int64_t range_bytes) {
  return overlap(pointer, tensor, range,
                 {.steps = {}, .begin = 0, .end = range_bytes, .element_bytes = range_bytes});
}

}  // namespace einloom::detail
