#include "planner/box/thread_map.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace einloom::detail::box {
namespace {

constexpr int kWarpSize = kernels::kWarpSize;

int parts(int count, int size) { return (count + size - 1) / size; }

class LaneSearch {
 public:
  LaneSearch(int threads, Lines& lines) : threads_(threads), lines_(lines) {
    int positions = 1;
    for (const Line& line : lines) {
      positions *= parts(line.count, line.registers);
    }
    ideal_rounds_ = parts(positions, threads);
    visit(0, 1, 1);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      lines[i].lanes = best_[i];
      lines[i].rounds = parts(lines[i].count, best_[i] * lines[i].registers);
    }
  }

 private:
  void visit(std::size_t index, int lanes, int rounds) {
    if (rounds >= best_rounds_ || best_rounds_ == ideal_rounds_) {
      return;
    }
    if (index == lines_.size()) {
      best_rounds_ = rounds;
      best_ = trial_;
      return;
    }
    const int count = parts(lines_[index].count, lines_[index].registers);
    const int most = std::min(count, threads_ / lanes);
    const int least = std::min(most, parts(kWarpSize, lanes));
    const auto attempt = [&](int taken) {
      trial_[index] = taken;
      visit(index + 1, lanes * taken, rounds * parts(count, taken));
    };
    attempt(most);
    // With fewer lanes here, the next lines may fill the block better.
    if (index + 1 < lines_.size()) {
      for (int taken = static_cast<int>(kernels::kMaxBoxThreads); taken >= least; taken /= 2) {
        if (taken < most) {
          attempt(taken);
        }
      }
      for (const int more : {0, 1, 2}) {
        if (const int taken = parts(count, parts(count, most) + more);
            taken >= least && taken < most) {
          attempt(taken);
        }
      }
    }
  }

  int threads_;
  const Lines& lines_;
  int ideal_rounds_;
  int best_rounds_ = std::numeric_limits<int>::max();
  std::array<int, 32> trial_{};
  std::array<int, 32> best_{};
};

}  // namespace

void share_among(int threads, Lines& lines) { LaneSearch(threads, lines); }

int product_of(const Lines& lines, int Line::*factor) {
  int product = 1;
  for (const Line& line : lines) {
    product *= line.*factor;
  }
  return product;
}

int wavefronts(const Lines& lines, const Steps& steps, int access_bytes) {
  const int word_shift = std::countr_zero(static_cast<unsigned>(std::max(access_bytes, 4)));
  const int banks = 128 >> word_shift;
  // Lanes that differ only along lines of step 0 read the same word, which costs nothing.
  std::array<int, kWarpSize> offsets;  // zeroing it would take as long as the rest
  offsets[0] = 0;
  int distinct = 1;
  int lanes = 1;
  for (std::size_t i = 0; i < lines.size() && lanes < kWarpSize; ++i) {
    const int count = std::min(lines[i].lanes, parts(kWarpSize, lanes));
    if (steps[i] != 0 && count > 1) {
      const int filled = std::min(distinct * count, parts(kWarpSize * distinct, lanes));
      for (int lane = distinct, step = steps[i]; lane < filled; step += steps[i]) {
        for (int first = 0; first < distinct && lane < filled; ++first) {
          offsets[lane++] = offsets[first] + step;
        }
      }
      distinct = filled;
    }
    lanes *= count;
  }
  // Only neighbouring 16-bit elements share a word.
  std::array<std::uint8_t, kWarpSize> words{};
  std::uint8_t most = 0;
  for (int lane = 0, last_word = -1; lane < distinct; ++lane) {
    const int word = offsets[lane] >> word_shift;
    if (std::exchange(last_word, word) != word) {
      most = std::max(most, ++words[word & (banks - 1)]);
    }
  }
  return most;
}

}  // namespace einloom::detail::box
