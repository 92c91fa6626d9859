// One way to deal a small problem's outputs and terms to threads.
#pragma once

#include "planner/common/draft.hpp"
#include "planner/small/builtins.hpp"

namespace einloom::detail::small {

constexpr int kNoMode = -1;

// Whether the kernels can run the problem at all, however slowly.
bool is_within_limits(const Problem& problem);

// What all candidates of a problem share.
struct Scope {
  using Order = SmallVector<std::uint8_t, kernels::kMostSmallModes>;

  const Problem& problem;
  const DeviceModel& device;
  SmallVector<Mode, kernels::kMostSmallModes> modes;  // D's in its order, then the summed ones
  int output_modes;
  int terms;
  Tensor row_input;
  std::array<int, 2> side_modes;  // along which a thread's rows and its columns lie, or kNoMode
  PerTensor<Order> in_memory;     // the modes that a tensor has, in its order
  // The output modes in the order of the threads, if those follow a tensor. Empty for an order
  // that another tensor has too.
  PerTensor<Order> of_threads;
  ElementType input;  // of the kernel
  ElementType sum;

  Scope(const Problem& planned, const DeviceModel& target);

  bool copies() const { return problem.formula.kind == Kind::Map; }
  int summed_modes() const { return static_cast<int>(modes.size()) - output_modes; }
  bool admits(ThreadShape shape) const;

  // The coordinates that threads start at.
  int starts_along(int mode, ThreadShape shape) const;
  int slots(ThreadShape shape) const;
  Variant variant(ThreadShape shape) const;
};

struct Candidate {
  ThreadShape shape;
  int part_bits;  // alone decides the order of summation
  int part_shift;
  int threads;
  Tensor leader;  // whose memory order the threads follow
  double predicted_seconds = 0;

  int parts() const { return 1 << part_bits; }
  int block_slots() const { return threads >> part_bits; }
  bool folds_across_warps() const { return part_bits > 0 && parts() << part_shift > 32; }

  KernelCandidate describe(const Scope& scope) const;
  KernelKey key() const;
};

}  // namespace einloom::detail::small
