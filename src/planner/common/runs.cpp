#include "planner/common/runs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace einloom::detail {
namespace {

int64_t lowest_bit(int64_t value) { return value & -value; }

// Calls visit(stride, extent, room, straddles) for the modes that continue a run, the fastest
// first. The box has `room` positions along the mode. Returns the run's length.
template <class Visit>
int64_t follow_run(Tensor tensor, const BoxParts& box, Visit visit) {
  int64_t run = 1;
  for (bool extended = true; extended;) {
    extended = false;
    for (const auto& [modes, length] : box) {
      int64_t room = length;
      for (auto mode = modes->begin(); mode != modes->end() && room > 1; ++mode) {
        if (std::abs(mode->stride[tensor]) == run) {
          visit(run, mode->extent, room, mode + 1 != modes->end());
          if (room < mode->extent) {
            return run * room;
          }
          run *= mode->extent;
          extended = true;
        }
        room = room < mode->extent ? 0 : room / mode->extent;
      }
    }
  }
  return run;
}

}  // namespace

BoxParts parts_of(const Tiling& first, const Tiling& second) {
  const auto whole = [](const TiledAxis& axis) { return AxisPart{&axis.modes, axis.box}; };
  return {whole(first.inner), whole(first.outer), whole(second.inner), whole(second.outer)};
}

double TileRuns::tears_per_byte(int64_t unit) const {
  const auto chance = [unit](int64_t aligned) {
    return 1 - static_cast<double>(std::min(aligned, unit)) / static_cast<double>(unit);
  };
  return chance(alignment) / static_cast<double>(bytes) + cuts_per_byte * chance(cut_alignment);
}

TileRuns runs_of(Tensor tensor, int element_bytes, const Alignment& alignment,
                 const BoxParts& box) {
  int64_t spanned = 1;
  int64_t cut_unit = kWidestPitch;
  bool ends_straddle = false;
  double cuts = 0;
  const int64_t run =
      follow_run(tensor, box, [&](int64_t stride, int64_t extent, int64_t room, bool straddles) {
        spanned = stride * extent;
        const int64_t shorter = std::min(room, extent);
        const int64_t longer = std::max(room, extent);
        if (straddles && longer % shorter != 0) {
          const int64_t common = std::gcd(room, extent);
          cuts += static_cast<double>(shorter - common) /
                  static_cast<double>(shorter * stride * longer);
          cut_unit = std::min(cut_unit, lowest_bit(stride * common));
          ends_straddle = room < extent;
        }
      });
  const int64_t pitch = alignment.pitch_from(spanned);
  return {.bytes = run * element_bytes,
          .alignment =
              std::min({pitch, lowest_bit(run), ends_straddle ? cut_unit : pitch}) * element_bytes,
          .cuts_per_byte = cuts / element_bytes,
          .cut_alignment = std::min(alignment.pitch, cut_unit) * element_bytes};
}

double scatter(Tensor tensor, int element_bytes, const BoxParts& box) {
  constexpr int64_t kNearBytes = 4096;
  double bytes = element_bytes;
  for (const auto& [modes, length] : box) {
    auto room = static_cast<double>(length);
    for (auto mode = modes->begin(); mode != modes->end() && room > 1; ++mode) {
      const auto extent = static_cast<double>(mode->extent);
      bytes *=
          std::abs(mode->stride[tensor]) * element_bytes < kNearBytes ? std::min(room, extent) : 1;
      room /= extent;
    }
  }
  return std::max(0.0, std::log2(2048 / bytes));
}

int64_t contiguous_run(Tensor tensor, const Tiling& first, const Tiling& second) {
  return follow_run(tensor, parts_of(first, second), [](int64_t, int64_t, int64_t, bool) {});
}

}  // namespace einloom::detail
