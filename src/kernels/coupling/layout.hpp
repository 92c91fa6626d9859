// The layout of the coupling kernel, which runs a group with a sparse constant operand.
#pragma once

#include "kernels/common/layout.hpp"

namespace einloom::kernels {

constexpr u32 kMostCoupledFactors = 5;  // the operands beside the constant
constexpr u32 kMostCouplingModes = 8;
constexpr u32 kMostCouplingSlots = 384;
constexpr u32 kMostCouplingWords = 7200;
constexpr u32 kMostCouplingWarps = 4;
constexpr u32 kCouplingWarpsPerSm = 12;
constexpr u32 kCouplingOpBatch = 4;

// A warp works alone, and has a row for each lane. The odd pitch keeps a row's slots in different
// banks.
constexpr u32 kCouplingRows = 32;
constexpr u32 kCouplingPitch = kCouplingRows + 1;

// The addresses of the inputs after A and B.
struct CoupledInputs {
  i64 address[kMostCoupledFactors - 1];
};

// Each level of Horner's scheme has a sum. An op multiplies a slot by a coefficient at level 0, and
// else by the sum below, which it then clears. These two levels do other things.
constexpr u32 kLevelOfResult = 6;
constexpr u32 kLevelOfNothing = 7;

constexpr u32 coupling_op(u32 level, u32 slot, u32 coefficient) {
  return level | slot << 3 | coefficient << 16;
}
constexpr u32 level_of_op(u32 op) { return op % 8; }
constexpr u32 slot_of_op(u32 op) { return op % 0x10000 / 8; }
constexpr u32 coefficient_of_op(u32 op) { return op >> 16; }

// A factor or the result. Its *slots* are the elements that one row uses.
struct CoupledTensor {
  i64 origin;
  SmallDivisor slots;
  u32 first_slot;
  u32 input;
  u32 conjugate;
  u32 rows_lead;  // its neighbours in memory belong to different rows
};

struct CouplingMode {
  Divisor extent;
  i64 stride[kMostCoupledFactors + 1];  // in bytes
};

struct CouplingLayout {
  u32 rows;
  u32 mode_count;
  u32 factors;  // the result comes after them
  u32 slots;
  u32 op_count;  // a multiple of kCouplingOpBatch
  u32 conjugate_c;
  u32 warps;
  u32 coefficients;
  CoupledTensor constant;
  CoupledTensor tensors[kMostCoupledFactors + 1];
  CouplingMode modes[kMostCouplingModes];
  int slot_offsets[kMostCouplingSlots];  // in elements
  u32 words[kMostCouplingWords];         // the ops, and then the coefficients' offsets
};

// Shared memory has the slots' offsets and the coefficients, and then for each warp its rows'
// addresses and its slots.
constexpr u32 kCouplingAddressBytes = (kMostCoupledFactors + 1) * kCouplingRows * 8;

constexpr u32 coefficients_start(const CouplingLayout& layout) {
  return (layout.slots + 3) / 4 * 16;
}

constexpr u32 warp_start(const CouplingLayout& layout, u32 element_bytes, u32 warp) {
  const u32 slot_bytes = (layout.slots * kCouplingPitch * element_bytes + 15) / 16 * 16;
  return coefficients_start(layout) + (layout.coefficients * element_bytes + 15) / 16 * 16 +
         warp * (kCouplingAddressBytes + slot_bytes);
}

}  // namespace einloom::kernels
