// Cuts the groups of a product into tiles, and predicts their time.
#pragma once

#include <optional>

#include "launch/device_model.hpp"
#include "planner/ragged/builtins.hpp"
#include "planner/ragged/groups.hpp"

namespace einloom::detail::ragged {

// What the smallest tile takes of an SM's time.
constexpr double kTileSetUpCycles = 1500;

struct TiledGroup : ShapedGroup {
  kernels::RaggedGroup record;  // with all that does not lie elsewhere in the table
  std::uint32_t shared_bytes;
  std::int64_t splits;
  double tile_cycles;

  std::int64_t item_count() const {
    return std::int64_t{record.tiles[0]} * record.tiles[1] * record.batch * splits;
  }
};

struct TileSchedule {
  RaggedVariant variant;
  std::vector<TiledGroup> groups;  // those with the longest tiles first, so that the tail is short
  std::int64_t partial_count;
  double cycles;
};

// Nothing if the kernel's 32-bit counts cannot hold the product.
std::optional<TileSchedule> schedule_tiles(std::span<const ShapedGroup> groups,
                                           const RaggedVariant& variant, const DeviceModel& device,
                                           bool may_split);

}  // namespace einloom::detail::ragged
