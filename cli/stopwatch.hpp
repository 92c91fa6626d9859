// Timing on a device, and the two ceilings that define a case's floor.
#pragma once

#include <functional>
#include <string>

#include "einloom/einloom.hpp"

namespace einloom::cli {

// Median seconds per call of `work`, warm. A GPU first rests for as long as the budget, and events
// then time batches of queued calls.
double measure_seconds(const Context& context, const std::function<void()>& work,
                       double budget_seconds = 0.05);

// Fills the start of the buffer with bytes that are NaN in every type.
void poison(const Context& context, const Buffer& buffer, std::size_t bytes);

struct Ceilings {
  double copy_bytes_per_second;  // read plus written
  double gemm_flops_per_second;
  std::string gemm_source;

  double floor_seconds(double flops, double bytes) const {
    return std::max(flops / gemm_flops_per_second, bytes / copy_bytes_per_second);
  }
};

// The side of the square matrices whose product gives the arithmetic ceiling.
std::int64_t ceiling_gemm_size(const Context& context);

// `a` and `b` hold random data, and all three buffers such a matrix.
Ceilings measure_ceilings(const Context& context, DataType type, const Buffer& a, const Buffer& b,
                          const Buffer& d);

}  // namespace einloom::cli
