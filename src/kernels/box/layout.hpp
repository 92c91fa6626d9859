// The variant and the layout of a map or stream kernel. Both cut a problem into boxes over any of
// its modes.
#pragma once

#include "kernels/common/layout.hpp"
#include "kernels/common/operator.hpp"

namespace einloom::kernels {

constexpr u32 kMaxBoxThreads = 256;
constexpr u32 kBoxStages = 3;
constexpr u32 kMaxGridModes = 30;  // there are fewer than 2^31 boxes
constexpr u32 kMaxDigits = 56;
constexpr u32 kMaxRegisterSide = 8;
// Of the coming boxes, by a built-in stream kernel.
constexpr u32 kKeptCorners = 32;
constexpr u32 kCornerBytes = 48;

enum class BoxKernel : u32 { Map, Stream, Copy };

struct BoxVariant {
  BoxKernel kernel;
  ElementType a;
  ElementType b;
  ElementType computed;
  u32 threads;
  u32 rows;  // of the sums that a thread has room for
  u32 columns;
  u32 blocks_per_sm;

  constexpr bool operator==(const BoxVariant&) const = default;
};

// A position within a box, as byte offsets. Places add up.
//
// `coordinates` has a bit field for each mode along which a walk can leave the tensor. A field
// starts at such a value that it carries into its top bit, the guard, exactly then.
struct Place {
  i64 global[2];
  u32 shared[3];
  u32 coordinates;

  constexpr Place operator+(const Place& other) const {
    return {{global[0] + other.global[0], global[1] + other.global[1]},
            {shared[0] + other.shared[0], shared[1] + other.shared[1], shared[2] + other.shared[2]},
            coordinates + other.coordinates};
  }

  constexpr Place operator*(u32 count) const {
    return {{global[0] * count, global[1] * count},
            {shared[0] * count, shared[1] * count, shared[2] * count},
            coordinates * count};
  }

  constexpr bool operator==(const Place&) const = default;
};

struct Digit {
  SmallDivisor count;
  Place step;
};

// Consecutive digits of the layout's list, read as one number, the first fastest.
struct Digits {
  u32 first;
  u32 count;
  u32 total;
};

// The digit with the most rounds gets the inner loop.
struct Rounds {
  Digit inner;
  Digits outer;
  u32 guards;
};

// A thread's places in a box are that of its lane plus that of each round.
struct Walk {
  Rounds rounds;
  Digits lanes;
  u32 start;  // of the coordinates
};

// A mode that has several boxes. `edge` is added to a walk's coordinates in the last one.
struct GridMode {
  Divisor count;
  i64 step[kTensorCount];
  u32 edge[kTensorCount];
};

// How accesses of 16 bytes reach shared memory. Narrower ones always pass through L1.
enum class CopyMethod : u32 {
  ThroughL1,  // for elements that other boxes read too
  PastL1,
  // For runs that start anywhere. Each lies in shared memory as it does within its sector, with
  // room on both sides, and the aligned vectors that cover it are copied. The walk's first field
  // counts its bytes.
  Covering,
  Scatter,  // through registers, and stored element by element; maps only
};

struct BoxTensor {
  ElementType type;
  Operator op;
  u32 copy_bytes;  // per access; 0 if the tensor is not copied to shared memory
  CopyMethod method;
  u32 offset;  // in shared memory, or in a stage
  u32 unused;
  i64 end;      // of its highest element, from the origin
  i64 box_end;  // likewise of a whole box, from its corner
};

// A stream kernel has no walk that copies C, and keeps its walk over the products there.
constexpr u32 kProducts = kC;

// Walks that copy an input use global[0] and shared[0]. The walk over D has D's offset in
// global[0]. In a map it has the three inputs in shared[]; in a stream kernel, the sums in
// shared[0] and C in global[1]. The walk over the products has A, B and the sums in shared[].
struct BoxLayout {
  Walk walks[kTensorCount];
  BoxTensor tensors[kTensorCount];
  Divisor tiles;  // boxes over D's modes
  u32 tile_modes;
  u32 step_modes;  // the summed modes, which follow those in `grid`
  Operator with_b;
  Operator with_c;
  u32 may_be_gauged;  // a JIT kernel has no code for gauges without it

  // For maps alone. Each place of the walk over D may start a vector of 16-bit elements.
  u32 store_vector;
  Place next_element;

  // For stream kernels alone.
  Rounds depth;
  i64 split_bytes;
  u32 steps;
  u32 steps_per_split;
  u32 stages;
  u32 stage_bytes;
  u32 sums_offset;
  u32 corners_offset;
  u32 planes;  // threads that share an output each leave their sum in a plane of their own
  u32 plane_bytes;
  Place rows[kMaxRegisterSide];
  Place columns[kMaxRegisterSide];

  Digit digits[kMaxDigits];
  GridMode grid[kMaxGridModes];
};

}  // namespace einloom::kernels
