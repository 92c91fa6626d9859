// A problem as the map and stream kernels see it, and what a choice of box means for memory
// traffic.
#pragma once

#include "launch/device_model.hpp"
#include "problem/problem.hpp"

namespace einloom::detail::box {

// An input this small stays in L1.
constexpr double kL1InputBytes = 16 * 1024;

// Indices into Scope::modes.
using ModeList = SmallVector<int, 16>;

// The box's extent along each of Scope::modes.
using Box = SmallVector<int64_t, 16>;

// How a tensor's part of one box lies in memory.
struct Runs {
  double elements;
  double bytes;       // of each contiguous run
  int64_t alignment;  // bytes, at most 128, to which the runs' starts and ends are aligned

  // Per byte in the runs, the bytes of the aligned units that they touch.
  double spread(int64_t unit) const;
};

struct Scope {
  const Problem& problem;
  DeviceModel device;
  bool jit;
  Modes modes;
  ModeList rows;     // M
  ModeList columns;  // N
  ModeList batch;
  ModeList summed;
  // The modes that each tensor has, in its memory order. The four lists above follow the larger
  // input.
  PerTensor<ModeList> order;
  ModeList lane_order;                  // all modes, likewise
  SmallVector<Tensor, 3> copied;        // to shared memory
  SmallVector<Tensor, 3> usual_inputs;  // those of them that most calls read
  PerTensor<double> bytes;
  int sum_bytes;

  Scope(const Problem& planned, const DeviceModel& target, bool specialize);

  bool is_map() const { return problem.formula.kind == Kind::Map; }
  bool is_summed(int mode) const { return modes[mode].stride[kD] == 0; }
  int element_bytes(Tensor tensor) const { return problem.bytes_per_element(tensor); }
  int64_t boxes_along(const Box& box, int mode) const {
    return ceil_div(modes[mode].extent, box[mode]);
  }
  double dram_bytes_per_cycle() const { return device.dram_bytes_per_second / device.clock_hz; }

  Runs runs(const Box& box, Tensor tensor) const;

  // Of 2 MiB, the unit of address translation.
  double pages(const Box& box, Tensor tensor) const;

  // The modes that have several boxes, summed or not, in the order in which the boxes are visited.
  ModeList grid_order(const Box& box, bool of_summed) const;
};

int64_t volume(const Box& box, const ModeList& modes);

}  // namespace einloom::detail::box
