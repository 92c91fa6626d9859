// The names of the cost models' terms, which head the columns of a sweep.
#pragma once

#include <array>
#include <string_view>

#include "planner/box/cost_model.hpp"
#include "planner/fused/cost_model.hpp"
#include "planner/small/cost_model.hpp"
#include "planner/tile/cost_model.hpp"

namespace einloom::detail {

template <class Workload>
struct Term {
  std::string_view name;
  double Workload::*field;
};

#define EINLOOM_TERM(name) \
  Term<Workload> { #name, &Workload::name }

namespace tile {

constexpr auto terms_of(const Workload& /*kind*/) {
  constexpr std::array kTerms = {EINLOOM_TERM(steps),
                                 EINLOOM_TERM(items_per_sm),
                                 EINLOOM_TERM(items_per_block),
                                 EINLOOM_TERM(math_warps),
                                 EINLOOM_TERM(stages),
                                 EINLOOM_TERM(overlays),
                                 EINLOOM_TERM(warpgroup_math),
                                 EINLOOM_TERM(step_math_cycles),
                                 EINLOOM_TERM(step_fragment_bytes),
                                 EINLOOM_TERM(step_stage_bytes),
                                 EINLOOM_TERM(step_sector_bytes),
                                 EINLOOM_TERM(step_gathered_lines),
                                 EINLOOM_TERM(step_mapped_lines),
                                 EINLOOM_TERM(step_torn_lines),
                                 EINLOOM_TERM(step_widened_bytes),
                                 EINLOOM_TERM(step_async_accesses),
                                 EINLOOM_TERM(step_register_accesses),
                                 EINLOOM_TERM(step_register_batches),
                                 EINLOOM_TERM(staging_buffers),
                                 EINLOOM_TERM(tile_sums_per_thread),
                                 EINLOOM_TERM(tile_stores_per_thread),
                                 EINLOOM_TERM(tile_pairs),
                                 EINLOOM_TERM(tile_line_stores),
                                 EINLOOM_TERM(tile_staging_passes),
                                 EINLOOM_TERM(tile_draining_passes),
                                 EINLOOM_TERM(tile_warp_stores),
                                 EINLOOM_TERM(tile_staged_bytes),
                                 EINLOOM_TERM(tile_sector_bytes),
                                 EINLOOM_TERM(tile_lines),
                                 EINLOOM_TERM(hot_requests),
                                 EINLOOM_TERM(resident_lines),
                                 EINLOOM_TERM(resident_register_batches),
                                 EINLOOM_TERM(read_cycles),
                                 EINLOOM_TERM(read_run_cycles),
                                 EINLOOM_TERM(write_cycles),
                                 EINLOOM_TERM(write_run_cycles),
                                 EINLOOM_TERM(write_torn_sector_cycles),
                                 EINLOOM_TERM(write_torn_atom_cycles),
                                 EINLOOM_TERM(warp_torn_sector_cycles),
                                 EINLOOM_TERM(write_scatter_cycles),
                                 EINLOOM_TERM(partial_sum_cycles),
                                 EINLOOM_TERM(finish_runs)};
  static_assert(kTerms.size() == sizeof(Workload) / sizeof(double));
  return kTerms;
}

}  // namespace tile

namespace box {

constexpr auto terms_of(const Workload& /*kind*/) {
  constexpr std::array kTerms = {EINLOOM_TERM(blocks_per_sm),
                                 EINLOOM_TERM(resident_blocks),
                                 EINLOOM_TERM(warps),
                                 EINLOOM_TERM(steps),
                                 EINLOOM_TERM(read_cycles),
                                 EINLOOM_TERM(write_cycles),
                                 EINLOOM_TERM(wave_read_breaks),
                                 EINLOOM_TERM(wave_write_breaks),
                                 EINLOOM_TERM(wave_read_excess),
                                 EINLOOM_TERM(wave_write_excess),
                                 EINLOOM_TERM(box_read_breaks),
                                 EINLOOM_TERM(box_write_breaks),
                                 EINLOOM_TERM(box_read_excess),
                                 EINLOOM_TERM(box_write_excess),
                                 EINLOOM_TERM(box_read_lines),
                                 EINLOOM_TERM(box_write_halves),
                                 EINLOOM_TERM(box_write_lines),
                                 EINLOOM_TERM(mixed_cycles),
                                 EINLOOM_TERM(step_copies),
                                 EINLOOM_TERM(step_register_copies),
                                 EINLOOM_TERM(step_scattered_copies),
                                 EINLOOM_TERM(step_covering_copies),
                                 EINLOOM_TERM(step_l1_fills),
                                 EINLOOM_TERM(step_pages),
                                 EINLOOM_TERM(step_lines),
                                 EINLOOM_TERM(step_sectors),
                                 EINLOOM_TERM(step_reads),
                                 EINLOOM_TERM(step_wavefronts),
                                 EINLOOM_TERM(step_math),
                                 EINLOOM_TERM(step_math_cycles),
                                 EINLOOM_TERM(step_passes),
                                 EINLOOM_TERM(step_digits),
                                 EINLOOM_TERM(block_digits),
                                 EINLOOM_TERM(block_pages),
                                 EINLOOM_TERM(block_stores),
                                 EINLOOM_TERM(block_torn_stores),
                                 EINLOOM_TERM(block_lines),
                                 EINLOOM_TERM(block_sectors),
                                 EINLOOM_TERM(block_wavefronts),
                                 EINLOOM_TERM(block_folds),
                                 EINLOOM_TERM(partial_sum_cycles)};
  static_assert(kTerms.size() == sizeof(Workload) / sizeof(double));
  return kTerms;
}

}  // namespace box

namespace small {

constexpr auto terms_of(const Workload& /*kind*/) {
  constexpr std::array kTerms = {EINLOOM_TERM(digits),       EINLOOM_TERM(batches),
                                 EINLOOM_TERM(instructions), EINLOOM_TERM(folds),
                                 EINLOOM_TERM(waves),        EINLOOM_TERM(blocks),
                                 EINLOOM_TERM(warp_digits),  EINLOOM_TERM(warp_instructions),
                                 EINLOOM_TERM(math_cycles),  EINLOOM_TERM(load_lines),
                                 EINLOOM_TERM(load_sectors), EINLOOM_TERM(fetched_sectors),
                                 EINLOOM_TERM(store_lines),  EINLOOM_TERM(store_sectors)};
  static_assert(kTerms.size() == sizeof(Workload) / sizeof(double));
  return kTerms;
}

}  // namespace small

namespace fused {

constexpr auto terms_of(const Workload& /*kind*/) {
  constexpr std::array kTerms = {EINLOOM_TERM(items),          EINLOOM_TERM(blocks),
                                 EINLOOM_TERM(buffers),        EINLOOM_TERM(holds_sums),
                                 EINLOOM_TERM(wavefronts),     EINLOOM_TERM(instructions),
                                 EINLOOM_TERM(math_cycles),    EINLOOM_TERM(conversion_cycles),
                                 EINLOOM_TERM(bound_cycles),   EINLOOM_TERM(latency_cycles),
                                 EINLOOM_TERM(phases),         EINLOOM_TERM(loader_instructions),
                                 EINLOOM_TERM(loaded_bytes),   EINLOOM_TERM(corner_digits),
                                 EINLOOM_TERM(l1_bytes),       EINLOOM_TERM(l1_room),
                                 EINLOOM_TERM(reader_share),   EINLOOM_TERM(dram_cycles),
                                 EINLOOM_TERM(sector_bytes),   EINLOOM_TERM(lines),
                                 EINLOOM_TERM(read_runs),      EINLOOM_TERM(write_runs),
                                 EINLOOM_TERM(resident_bytes), EINLOOM_TERM(finish_cycles)};
  static_assert(kTerms.size() == sizeof(Workload) / sizeof(double));
  return kTerms;
}

}  // namespace fused

}  // namespace einloom::detail
