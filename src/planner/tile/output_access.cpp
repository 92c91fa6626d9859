// How a finished tile lies in the staging buffer, and how threads take it to D.
#include <algorithm>
#include <utility>

#include "planner/tile/candidate.hpp"

namespace einloom::detail::tile {
namespace {

// Counts the passes that the banks need for accesses of one width, given in ascending lanes.
class BankCounter {
 public:
  explicit BankCounter(int access_bytes) : width_(std::max(access_bytes, 4)) {}

  void access(int offset) {
    const int slot = offset / width_ + 1;
    const int bank = slot & (128 / width_ - 1);
    if (std::exchange(last_slot_[bank], slot) != slot) {
      most_ = std::max(most_, ++passes_[bank]);
    }
    // Wide accesses are served 128 bytes at a time.
    if (++lanes_ * width_ % 128 == 0) {
      total_ += std::exchange(most_, 0);
      passes_ = {};
      last_slot_ = {};
    }
  }

  int passes() const { return total_ + most_; }

 private:
  int width_;
  int lanes_ = 0;
  int most_ = 0;
  int total_ = 0;
  std::array<int, 32> last_slot_{};
  std::array<int, 32> passes_{};
};

// The part of a tile that one store of a warp covers.
BoxParts stored_at_once(const Candidate& candidate, const OutputAccess& access) {
  BoxParts parts{};
  int64_t room = int64_t{kernels::kWarpSize} * access.vector;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const TiledAxis& axis = candidate.axis(access.order[i]);
    parts[i] = {&axis.modes, std::min<int64_t>(axis.box, room)};
    room = std::max<int64_t>(room / axis.box, 1);
  }
  return parts;
}

// When D is contiguous along an outer axis, all lanes of a warp stage the same word of different
// vectors, and so reach a quarter of the banks. The twist depends on the column, which therefore
// must change by multiples of 8 within a vector.
kernels::Twist choose_twist(const Candidate& candidate, const OutputAccess& access, int bytes) {
  if (bytes > 4 || access.vector * bytes != kMaxVectorBytes) {
    return kernels::Twist::None;
  }
  if (access.order[0] == kRowOuter) {
    return kernels::Twist::Rows;
  }
  const bool keeps_key = access.order[0] == kColumnOuter && candidate.columns->inner.box % 8 == 0;
  return keeps_key ? kernels::Twist::Columns : kernels::Twist::None;
}

// A warp stages 8 rows and every second of 8 columns at a time.
int staging_passes(const Candidate& candidate, const OutputAccess& access, int bytes) {
  const auto offset = [&](TileAxis inner, int position) {
    const int box = candidate.axis(inner).box;
    return box >= 8 ? position * access.staging_step[inner]
                    : position % box * access.staging_step[inner] +
                          position / box * access.staging_step[inner + 1];
  };
  BankCounter banks((access.pairing != kernels::Pairing::None ? 2 : 1) * bytes);
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 8; column += 2) {
      const int twist = access.twist != kernels::Twist::None ? 2 * column : 0;
      banks.access((offset(kRowInner, row) + offset(kColumnInner, column)) ^ twist);
    }
  }
  return banks.passes();
}

int draining_passes(const OutputAccess& access, int bytes) {
  BankCounter banks(access.vector * bytes);
  std::array<int, 4> digits{};
  int offset = 0;
  for (kernels::u32 lane = 0; lane < kernels::kWarpSize; ++lane) {
    banks.access(offset);
    for (std::size_t i = 0; i < digits.size(); ++i) {
      const int step = access.staging_step[access.order[i]] * (i == 0 ? access.vector : 1);
      offset += step;
      if (++digits[i] < access.shares.lanes[i]) {
        break;
      }
      offset -= step * std::exchange(digits[i], 0);
    }
  }
  return banks.passes();
}

}  // namespace

OutputAccess output_access(const Scope& scope, const Candidate& candidate) {
  const int bytes = scope.problem.bytes_per_element(kD);
  OutputAccess access{};
  access.order = {kRowInner, kRowOuter, kColumnInner, kColumnOuter};
  std::sort(access.order.begin(), access.order.end(), [&](TileAxis left, TileAxis right) {
    return std::pair(candidate.axis(left).leading_stride(kD), left) <
           std::pair(candidate.axis(right).leading_stride(kD), right);
  });
  const TileAxis fastest = access.order[0];
  access.vector = candidate.axis(fastest).vector_width(kD, scope.alignments[kD]);
  access.runs =
      runs_of(kD, bytes, scope.alignments[kD], parts_of(*candidate.rows, *candidate.columns));
  access.warp_runs = runs_of(kD, bytes, scope.alignments[kD], stored_at_once(candidate, access));
  access.twist = choose_twist(candidate, access, bytes);

  const bool in_lines = candidate.variant.engine == Engine::Wgmma && bytes == 2 &&
                        candidate.axis(fastest).box % 8 == 0;
  if (in_lines && fastest == kColumnInner) {
    access.pairing = kernels::Pairing::ColumnLines;
  } else if (in_lines && fastest == kRowInner) {
    access.pairing = kernels::Pairing::RowLines;
  } else if (candidate.axis(fastest).box % 2 == 0) {
    if (fastest == kColumnInner) {
      access.pairing = kernels::Pairing::Columns;
    } else if (fastest == kRowOuter && bytes == 2 && candidate.rows->inner.box == 8) {
      access.pairing = kernels::Pairing::Rows;
    }
  }

  // A warp's lanes differ along the two inner axes, so their steps are padded to differ in banks.
  const int unit = fastest == kColumnInner && bytes <= 8 ? 8 * bytes : 16;
  int step = bytes;
  for (const TileAxis which : access.order) {
    const int box = candidate.axis(which).box;
    if ((which == kRowInner || which == kColumnInner) && box > 1 && step >= 2 * unit) {
      step = static_cast<int>(round_up_to_odd(step, unit));
    }
    access.staging_step[which] = step;
    step *= box;
  }
  access.shares = output_shares(candidate, access, access.vector,
                                static_cast<int>(candidate.storing_threads()));
  if (candidate.splits == 1) {
    access.draining_passes = draining_passes(access, bytes);
    access.staging_passes = staging_passes(candidate, access, bytes);
    access.staging_bytes = step;
  }
  return access;
}

OutputShares output_shares(const Candidate& candidate, const OutputAccess& access, int vector,
                           int threads) {
  OutputShares shares{{}, {}, 1};
  for (std::size_t i = 0; i < shares.counts.size(); ++i) {
    const int count = candidate.axis(access.order[i]).box / (i == 0 ? vector : 1);
    const auto rounds = static_cast<int>(ceil_div(count, threads));
    shares.counts[i] = count;
    shares.lanes[i] = static_cast<int>(ceil_div(count, rounds));
    shares.rounds *= rounds;
    threads /= shares.lanes[i];
  }
  return shares;
}

}  // namespace einloom::detail::tile
