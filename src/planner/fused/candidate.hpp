// One way to cut a group into boxes, and to deal each step of a box to warps.
#pragma once

#include "planner/common/draft.hpp"
#include "planner/fused/builtins.hpp"
#include "problem/group.hpp"

namespace einloom::detail::fused {

using kernels::FusedEngine;
using ModeList = SmallVector<std::uint8_t, 24>;
using Box = SmallVector<int, 48>;  // by mode

// Shared memory takes offsets of 16 bits.
constexpr int kMostElements = 1 << 16;

struct StepModes {
  std::array<int, 2> operands;
  std::array<ModeList, 2> free;  // in one operand and in the result
  ModeList batch;
  ModeList summed;
};

// What all candidates of a group share.
struct Scope {
  const Group& group;
  const DeviceModel& device;
  std::size_t workspace_limit;
  int bytes;  // of an element
  std::vector<StepModes> steps;
  // The result's modes, and those that the last step sums. A box has all others whole.
  ModeList cuttable;

  Scope(const Group& planned, const DeviceModel& target, std::size_t limit);

  bool is_in_result(int mode) const { return group.values.back().modes[mode]; }
  bool is_cut(const Box& box, int mode) const { return box[mode] < group.extents[mode]; }
  bool is_ragged(const Box& box, int mode) const { return group.extents[mode] % box[mode] != 0; }
  int64_t boxes_along(const Box& box, int mode) const {
    return ceil_div(group.extents[mode], box[mode]);
  }

  double volume(const Box& box, int value) const;

  // The elements of a tensor's box that lie side by side in global memory.
  double run(const Box& box, int value) const;
};

double volume_of(const Box& box, const ModeList& modes);

// How a thread's rows, or its columns, lie without tensor cores: so many along each of two modes.
struct Spread {
  std::array<std::uint8_t, 2> modes = {};
  std::array<std::uint8_t, 2> counts = {1, 1};

  int count_along(int mode) const {
    return (modes[0] == mode ? counts[0] : 1) * (modes[1] == mode ? counts[1] : 1);
  }
};

// A thread's `count` positions along a mode lie extent / count apart. Threads start at so many.
constexpr int starts_along(int extent, int count) {
  return extent - (count - 1) * (extent / count);
}

struct Deal {
  FusedEngine engine = FusedEngine::Fma1x1;
  int row_operand = 0;
  int part_bits = 0;
  Spread rows = {};
  Spread columns = {};
};

struct Team {
  int math_warps;
  int loader_warps;
  int blocks_per_sm;
  bool holds_sums;
};

constexpr std::array<Team, 4> kTeams = {
    {{4, 1, 4, false},
     {8, 2, 2, false},
     {16, 4, 1, false},
     {kernels::kHoldingMathWarps, kernels::kHoldingLoaderWarps, 1, true}}};

// In bytes, as estimated.
struct SharedNeed {
  double fixed;
  double per_buffer;

  double with(int buffers) const { return fixed + buffers * per_buffer; }
};

struct Candidate {
  Box box;
  Team team;
  // Cuts along which a block never moves, so that inputs with no other cut are loaded once.
  Group::ModeSet pinned = {};
  int64_t pinned_boxes = 1;
  int64_t boxes = 1;  // of the result
  int64_t chunks = 1;
  int64_t splits = 1;
  int64_t blocks = 1;
  SharedNeed need = {};
  int buffers = 1;
  SmallVector<Deal, Group::kMostSteps> deals = {};
  double predicted_seconds = 0;

  // The blocks that run at once.
  int64_t room(const Scope& scope) const {
    return int64_t{scope.device.sm_count} * team.blocks_per_sm / pinned_boxes * pinned_boxes;
  }

  bool is_resident(const Scope& scope, int input) const;
  bool adds_in_shared_memory() const { return chunks > splits && !team.holds_sums; }
  std::size_t workspace_bytes(const Scope& scope) const;

  KernelCandidate describe(const Scope& scope) const;
  KernelKey key() const;
};

// That a block of the team may have.
int shared_limit(const DeviceModel& device, const Team& team);

}  // namespace einloom::detail::fused
