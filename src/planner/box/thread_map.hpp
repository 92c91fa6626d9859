// How the threads of a block share out the positions of a box.
#pragma once

#include <bit>

#include "kernels/box/layout.hpp"
#include "support/integers.hpp"
#include "support/small_vector.hpp"

namespace einloom::detail::box {

// One or more modes of a box that a walk treats as one. Its positions go first to lanes, then to a
// thread's registers, then to rounds; the three together may reach past `count`.
struct Line {
  int mode;  // the slowest of its modes
  int count;
  int last_count;  // in that mode's last box
  kernels::Place step;
  int lanes = 1;
  int registers = 1;
  int rounds = 1;
  // A line of vectors that cover a run measures its coordinate, and `last_count`, in bytes.
  int run_bytes = 0;

  int width = 1;  // elements per position, in the walk over D

  int reach() const { return lanes * registers * rounds; }

  // The width of its field in kernels::Place::coordinates; 0 if no position can be outside.
  int coordinate_bits() const {
    const auto largest = static_cast<unsigned>(run_bytes != 0 ? 16 * reach() + 15 : reach() - 1);
    return run_bytes == 0 && reach() == last_count ? 0
                                                   : static_cast<int>(std::bit_width(largest)) + 1;
  }
};

using Lines = SmallVector<Line, 6>;

// Bytes in shared memory between the positions of each line or mode.
using Steps = SmallVector<int, 16>;

// Sets lanes and rounds so that the rounds are fewest, while a warp keeps to the first lines.
// Registers are given.
void share_among(int threads, Lines& lines);

int product_of(const Lines& lines, int Line::*factor);

// The passes that shared memory needs for one access of the first warp.
int wavefronts(const Lines& lines, const Steps& steps, int access_bytes);

}  // namespace einloom::detail::box
