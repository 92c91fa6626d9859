#pragma once

#include "planner/fused/table_writer.hpp"

namespace einloom::detail::fused {

// Deals the vectors of a copy to slots, so that a thread finds a slot once for several of them.
void write_slots(const Strides& vectors, int threads, TableWriter& tables,
                 kernels::FusedCopy& copy);

}  // namespace einloom::detail::fused
