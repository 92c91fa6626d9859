// From a thread's index to its addresses.
#pragma once

#include "kernels/common/arguments.hpp"
#include "kernels/common/fragments.cuh"
#include "kernels/common/indexing.cuh"
#include "kernels/small/layout.hpp"

namespace einloom::kernels {

// Takes the mode's coordinate off the index.
EINLOOM_DEVICE int take_digit(const SmallMode& mode, u32& index) {
  const u32 quotient =
      kSpecialized ? index / mode.extent : ptx::multiply_high(2 * index, mode.magic) >> mode.shift;
  const u32 digit = index - quotient * mode.extent;
  index = quotient;
  return static_cast<int>(digit);
}

struct Slot {
  int offsets[kTensorCount];
  u32 row;
  u32 column;
};

// An index past the end gives some slot that exists.
EINLOOM_DEVICE Slot slot_at(const SmallLayout& layout, u32 index) {
  Slot slot{};
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = 0; i < layout.output_modes; ++i) {
    const int digit = take_digit(layout.modes[i], index);
    repeat<kTensorCount>(
        [&](u32 tensor) { slot.offsets[tensor] += digit * layout.modes[i].stride[tensor]; });
    slot.row = i == layout.rows.mode ? digit : slot.row;
    slot.column = i == layout.columns.mode ? digit : slot.column;
  }
  return slot;
}

EINLOOM_DEVICE SmallTerm term_at(const SmallLayout& layout, u32 index) {
  SmallTerm term{};
  EINLOOM_UNROLL_LAYOUT
  for (u32 i = 0; i < layout.summed_modes; ++i) {
    const SmallMode& mode = layout.modes[layout.output_modes + i];
    const int digit = take_digit(mode, index);
    term.a += digit * mode.stride[kA];
    term.b += digit * mode.stride[kB];
  }
  return term;
}

}  // namespace einloom::kernels
