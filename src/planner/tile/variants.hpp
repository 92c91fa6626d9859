// Which arithmetic a problem gets on a device, and which kernels provide it.
#pragma once

#include <string>
#include <vector>

#include "launch/device_model.hpp"
#include "planner/tile/builtins.hpp"
#include "problem/problem.hpp"

namespace einloom::detail::tile {

KernelSpec spec_of(const TileVariant& variant);

struct Arithmetic {
  Engine engine;  // HalfMma stands for Wgmma too: the two give the same bits
  DataType sum_type;

  std::string describe() const;
};

Arithmetic choose_arithmetic(const Problem& problem, const DeviceModel& device);

// Whether the planner may choose the variant on that architecture: it applies, and does not spill.
bool runs_on(const TileVariant& variant, int arch);

// The tile kernels that take `row_input` as their first operand: the built-in ones, or all that the
// JIT can make and that are not needlessly large for the problem.
std::vector<TileVariant> tile_variants(const Problem& problem, const DeviceModel& device,
                                       Tensor row_input, bool jit);

}  // namespace einloom::detail::tile
