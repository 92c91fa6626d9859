#include "planner/fused/repeats.hpp"

namespace einloom::detail::fused {
namespace {

constexpr int kBatch = kernels::kCopyBatch;
constexpr int kMostRepeats = 32;

// A slot's vectors, which are read as one long index.
struct Split {
  Strides slots;
  Strides repeats = {};

  // Moves a factor of the outermost stride that has it. A warp's lanes stay side by side.
  bool take(int factor) {
    int lanes = count_of(slots);
    for (auto stride = slots.rbegin(); stride != slots.rend() && lanes >= 32 * factor; ++stride) {
      if (stride->count % factor == 0) {
        stride->count /= factor;
        repeats.push_back({factor, times(stride->step, stride->count)});
        return true;
      }
      lanes /= stride->count;
    }
    return false;
  }

  int64_t cost(int threads) const {
    return ceil_div(count_of(slots), threads) * (1 + ceil_div(count_of(repeats), kBatch));
  }

  // The last stride goes on for ever.
  FusedEntry entry(int index) const {
    FusedEntry sum{};
    for (const Stride& stride : repeats) {
      const FusedEntry part =
          times(stride.step, &stride == &repeats.back() ? index : index % stride.count);
      sum = {sum.low + part.low, sum.high + part.high};
      index /= stride.count;
    }
    return sum;
  }
};

}  // namespace

// Batches must lie alike, so a slot has one stride, or a whole batch and then one stride.
void write_slots(const Strides& vectors, int threads, TableWriter& tables,
                 kernels::FusedCopy& copy) {
  Split best{vectors};
  const auto try_last_factors = [&](const Split& start) {
    for (int factor = 1; factor * count_of(start.repeats) <= kMostRepeats; ++factor) {
      if (Split split = start; split.take(factor) && split.cost(threads) < best.cost(threads)) {
        best = std::move(split);
      }
    }
  };
  try_last_factors({vectors});
  if (Split batch{vectors}; batch.take(kBatch) || (batch.take(2) && batch.take(2))) {
    try_last_factors(batch);
  }
  copy.slots = tables.add_walk(best.slots);
  copy.repeats = count_of(best.repeats);
  for (int i = 0; i < kBatch; ++i) {
    copy.steps[i] = {best.entry(i + 1).low - best.entry(i).low,
                     best.entry(i + 1).high - best.entry(i).high};
  }
}

}  // namespace einloom::detail::fused
