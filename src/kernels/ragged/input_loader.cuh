// Brings the steps of a tile's inputs into shared memory.
#pragma once

#include "kernels/ragged/block_state.cuh"

namespace einloom::kernels {

// In a small block, all warps load each input. In a large one, each has four warps of its own.
template <RaggedVariant V>
class RaggedLoader {
 public:
  EINLOOM_DEVICE explicit RaggedLoader(const RaggedBlock<V>& block) : block_(block) {}

  // The depth's spots are a ring of two halves. Each loading thread places one in each.
  EINLOOM_DEVICE void place_depth_spot(u32 first) const {
    const u32 own = first + ptx::thread_index() % V.loaders();
    if (own < block_.tile.count[kRaggedDepth]) {
      in_shared<Spot>(depth_spot(own)) =
          spot_at({block_.tile.table}, block_.group.axes[kRaggedDepth],
                  block_.tile.first[kRaggedDepth] + own);
    }
  }

  EINLOOM_DEVICE void load(u32 side, const RaggedStep& step) const {
    for_each_run(side, step, [](const Run& run) { load_run<T, 4>(run); });
    const u32 thread = ptx::thread_index() % kTeam;
    if (const u32 k = step.count + thread % V.depth_unit(); k < block_.padded(step.count)) {
      const Panel all = block_.panel(side, step.stage, 0);
      EINLOOM_NO_UNROLL
      for (u32 i = thread / V.depth_unit(); i < all.count; i += kTeam / V.depth_unit()) {
        // As a copy of zeros, so that it lands with the others.
        ptx::copy_async<sizeof(T)>(
            ptx::shared_pointer(all.first + i * all.free_pitch + k * all.depth_pitch), kNoSource);
      }
    }
  }

  EINLOOM_DEVICE bool has_factors(u32 side) const { return block_.group.sheets[side].factors != 0; }

  // Each thread scales what it has loaded itself, once that has landed.
  EINLOOM_DEVICE void apply_factors(u32 side, const RaggedStep& step) const {
    const Sheet& sheet = block_.group.sheets[side];
    for_each_run(side, step, [&](const Run& run) {
      const auto factor =
          conjugate_if(block_.arguments.tensors[sheet.tensor].conjugates != 0,
                       Table{block_.tile.table}.read<Complex<double>>(sheet.factors, run.cell));
      EINLOOM_NO_UNROLL
      for (u32 i = factor.re != 1 || factor.im != 0 ? 0 : run.count; i < run.count; ++i) {
        T& element = in_shared<T>(run.place + i * run.pitch);
        element = times_factor(element, factor);
      }
    });
  }

 private:
  using T = Element<V.type>;
  static constexpr u32 kTeam = kRaggedTeamWarps * kWarpSize;
  static constexpr i64 kNoSource = -16;

  EINLOOM_DEVICE u32 depth_spot(u32 index) const {
    return block_.shared + block_.group.spots[kRaggedDepth] +
           index % (2 * V.loaders()) * sizeof(Spot);
  }

  template <class Visit>
  EINLOOM_DEVICE void for_each_run(u32 side, const RaggedStep& step, Visit visit) const {
    const Sheet& sheet = block_.group.sheets[side];
    const Stretch free = {block_.shared + sheet.spots, block_.tile.count[side]};
    const Stretch depth = {depth_spot(step.first), step.count};
    const bool is_deep = sheet.lane_axis == kRaggedDepth;
    TileWalk<T>(block_.shared, sheet, block_.arguments.tensors[sheet.tensor])
        .for_each_run(step.stage + sheet.tile,
                      {is_deep ? depth.spots : free.spots, is_deep ? depth.count : free.count},
                      {is_deep ? free.spots : depth.spots, is_deep ? free.count : depth.count},
                      block_.warp() % kRaggedTeamWarps, visit);
  }

  RaggedBlock<V> block_;
};

}  // namespace einloom::kernels
