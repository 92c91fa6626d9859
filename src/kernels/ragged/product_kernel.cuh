// One tile of a group of blocks.
#pragma once

#include "kernels/ragged/input_loader.cuh"
#include "kernels/ragged/output_writer.cuh"

namespace einloom::kernels {

template <RaggedVariant V>
class RaggedProductKernel {
 public:
  EINLOOM_DEVICE explicit RaggedProductKernel(const RaggedArguments& arguments)
      : block_(arguments), loader_(block_) {}

  EINLOOM_DEVICE void run() const {
    block_.prepare();
    if constexpr (!V.is_large) {
      load_and_multiply();
    } else if (ptx::warp_index() < V.warps()) {
      ptx::grow_registers<kMathRegisters>();
      only_multiply();
    } else {
      ptx::shrink_registers<kLoaderRegisters>();
      only_load((ptx::warp_index() - V.warps()) / kRaggedTeamWarps);
    }
  }

 private:
  static constexpr u32 kMathRegisters = 200;
  static constexpr u32 kLoaderRegisters = 56;
  enum NamedBarrier : u32 { kOfLoaders = 1, kOfMathWarps };

  EINLOOM_DEVICE u32 depth() const { return block_.tile.count[kRaggedDepth]; }
  EINLOOM_DEVICE u32 step_depth() const { return block_.group.tile[kRaggedDepth]; }

  EINLOOM_DEVICE void multiply(WarpTile<V>& sums, WarpCorner corner, const RaggedStep& step) const {
    if (block_.is_inside(corner)) {
      sums.multiply(block_.panel(0, step.stage, corner.row),
                    block_.panel(1, step.stage, corner.column), block_.padded(step.count));
    }
  }

  // If the whole depth is one step, the tile may be larger than the warps' own tiles together, and
  // they take turns at it.
  EINLOOM_DEVICE void load_and_multiply() const {
    WarpCorner corner = block_.advanced({0, 0}, ptx::warp_index());
    bool loads = true;
    do {
      WarpTile<V> sums;
      add_up(sums, corner, loads);
      if (block_.group.staging_reuses_inputs != 0) {
        ptx::sync_block();
      }
      RaggedWriter<V>(block_).write(sums, corner);
      corner = block_.advanced(corner, V.warps());
      loads = false;
    } while (block_.is_inside(corner));
  }

  EINLOOM_DEVICE void add_up(WarpTile<V>& sums, WarpCorner corner, bool loads) const {
    const u32 ahead = block_.group.stages - 1;
    u32 stage = loads ? 1 : 0;
    int first = loads ? -static_cast<int>(ahead * step_depth()) : 0;
    EINLOOM_NO_UNROLL
    do {
      if (loads && first >= 0) {
        receive(block_.step_at(first, stage));
      }
      if (const u32 coming = first + ahead * step_depth(); loads && coming < depth()) {
        const RaggedStep step = block_.step_at(coming, stage == 0 ? ahead : stage - 1);
        repeat<2>([&](u32 side) { loader_.load(side, step); });
      }
      ptx::close_copy_group();
      if (first >= 0) {
        multiply(sums, corner, block_.step_at(first, stage));
      }
      stage = stage == ahead ? 0 : stage + 1;
      first += static_cast<int>(step_depth());
    } while (first < static_cast<int>(depth()));
  }

  EINLOOM_DEVICE void receive(const RaggedStep& step) const {
    static_assert(kRaggedMostStages == 4);
    const u32 stages = block_.group.stages;
    ptx::wait_for_copy_groups<2>();
    if (stages < 4) {
      ptx::wait_for_copy_groups<1>();
    }
    if (stages < 3) {
      ptx::wait_for_copy_groups<0>();
    }
    if (loader_.has_factors(0) || loader_.has_factors(1)) {
      EINLOOM_NO_UNROLL
      for (u32 side = 0; side < 2; ++side) {
        if (loader_.has_factors(side)) {
          loader_.apply_factors(side, step);
        }
      }
    }
    ptx::sync_block();
    if (step.first % V.loaders() == 0) {
      loader_.place_depth_spot(step.first + V.loaders());
    }
  }

  // Calls work(step, the stage's number, how often the ring of stages has turned).
  template <class Work>
  EINLOOM_DEVICE void for_each_step(Work work) const {
    u32 stage = 0;
    u32 turns = 0;
    EINLOOM_NO_UNROLL
    for (u32 first = 0; first < depth(); first += step_depth()) {
      work(block_.step_at(first, stage), stage, turns);
      if (++stage == block_.group.stages) {
        stage = 0;
        ++turns;
      }
    }
  }

  // Finding a step's addresses takes a warp about as long as its products take. A large block has
  // no neighbour to fill that time, so it has warps for each job.
  EINLOOM_DEVICE void only_load(u32 side) const {
    for_each_step([&](const RaggedStep& step, u32 stage, u32 turns) {
      if (step.first != 0 && step.first % V.loaders() == 0) {
        loader_.place_depth_spot(step.first);
        ptx::sync_threads(kOfLoaders, V.loaders());
      }
      ptx::wait(block_.emptied(stage), (turns + 1) % 2);
      loader_.load(side, step);
      if (loader_.has_factors(side)) {
        ptx::wait_for_copies();
        loader_.apply_factors(side, step);
        ptx::arrive(block_.filled(stage));
      } else {
        ptx::arrive_after_copies(block_.filled(stage));
      }
    });
    ptx::wait_for_copies();
  }

  EINLOOM_DEVICE void only_multiply() const {
    const WarpCorner corner = block_.advanced({0, 0}, ptx::warp_index());
    WarpTile<V> sums;
    for_each_step([&](const RaggedStep& step, u32 stage, u32 turns) {
      ptx::wait(block_.filled(stage), turns % 2);
      multiply(sums, corner, step);
      ptx::sync_warp();
      if (ptx::thread_index() % kWarpSize == 0) {
        ptx::arrive(block_.emptied(stage));
      }
    });
    ptx::sync_threads(kOfMathWarps, V.warps() * kWarpSize);
    RaggedWriter<V>(block_).write(sums, corner);
  }

  RaggedBlock<V> block_;
  RaggedLoader<V> loader_;
};

}  // namespace einloom::kernels
