// The table of the product kernel.
#pragma once

#include "planner/ragged/program.hpp"
#include "planner/ragged/tile_schedule.hpp"

namespace einloom::detail::ragged {

// A second launch adds up the splits, and writes the blocks that get no term.
Program write_products(const sparse::Step& step, const sparse::ProductAxes& axes,
                       const TileSchedule& schedule, TableWriter& table);

}  // namespace einloom::detail::ragged
