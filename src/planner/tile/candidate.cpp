#include "planner/tile/candidate.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace einloom::detail::tile {
namespace {

using kernels::kSwizzleWidth;

constexpr int kMaxStages = 8;
constexpr int kL1RoomBytes = 32 * 1024;
constexpr int kDepthTableEntries = 256;

bool fits_tensor_map(const Scope& scope, Tensor input, const Tiling& free, const Tiling& depth,
                     bool k_major) {
  const Alignment& alignment = scope.alignments[input];
  const Tiling& along = k_major ? depth : free;
  // One box lays the outer positions a swizzled line apart.
  if (free.inner.modes.empty() || depth.inner.modes.empty() ||
      along.inner.modes[0].stride[input] != 1 || alignment.max_vector < 8 ||
      alignment.unaligned_modes[3] != 1 || (along.inner.tiles() > 1 && along.inner.box % 8 != 0) ||
      (along.outer.box > 1 && along.inner.box != kSwizzleWidth)) {
    return false;
  }
  const TiledAxis batch(scope.problem.batch, 1);
  std::size_t rank = 0;
  for (const TiledAxis* axis : {&free.inner, &free.outer, &depth.inner, &depth.outer, &batch}) {
    const Modes modes = axis->modes_in(input);
    const bool strides_fit = std::all_of(modes.begin(), modes.end(), [&](const Mode& mode) {
      return mode.stride[input] > 0 && mode.stride[input] < int64_t{1} << 39;
    });
    // No tile may run past a mode's end, except at the end of the whole axis.
    if (!strides_fit || (modes.size() > 1 && modes[0].extent % axis->box != 0)) {
      return false;
    }
    rank += modes.size();
  }
  return rank <= kernels::kTensorMapRank &&
         std::max({free.extent(), depth.extent(), batch.extent}) < int64_t{1} << 30;
}

// Whole lines where that keeps the loader threads busy, else equal parts of lines.
int choose_lanes_along(InputAccess access) {
  int best_lanes = 0;
  int fewest_accesses = 0;
  const int least_parts =
      static_cast<int>(ceil_div(access.vectors_per_line, kernels::kLoaderThreads));
  for (int parts = least_parts; parts < least_parts + 3; ++parts) {
    access.lanes_along = static_cast<int>(ceil_div(access.vectors_per_line, parts));
    if (best_lanes == 0 ||
        (access.lanes_along >= 8 && access.accesses_per_thread() < fewest_accesses)) {
      best_lanes = access.lanes_along;
      fewest_accesses = access.accesses_per_thread();
    }
  }
  return best_lanes;
}

std::string describe_box(const Tiling& tiling) {
  return tiling.outer.modes.empty() ? concat(tiling.inner.box)
                                    : concat(tiling.inner.box, '*', tiling.outer.box);
}

std::string describe_load(const InputAccess& access) {
  if (access.method == LoadMethod::TensorMap) {
    return "tma";
  }
  return concat(access.method == LoadMethod::AsyncCopy ? "async" : "regs", access.vector);
}

}  // namespace

Scope::Scope(const Problem& planned, const DeviceModel& target, bool specialize,
             bool aligned_pointers)
    : problem(planned),
      device(target),
      arithmetic(choose_arithmetic(planned, target)),
      alignments(alignments_of(planned, aligned_pointers)),
      bytes{tensor_bytes(planned, kA), tensor_bytes(planned, kB), tensor_bytes(planned, kC),
            tensor_bytes(planned, kD)},
      jit(specialize) {}

InputAccess input_access(const Scope& scope, Engine engine, Tensor input, const Tiling& free,
                         int capacity, const Tiling& depth) {
  const Alignment& alignment = scope.alignments[input];
  const int bytes = scope.problem.bytes_per_element(input);
  const int64_t inner_stride = depth.inner.leading_stride(input);
  const int64_t outer_stride = depth.outer.leading_stride(input);
  InputAccess access{};
  access.k_major = std::min(inner_stride, outer_stride) < free.inner.leading_stride(input);
  access.outer_depth_first = access.k_major && outer_stride < inner_stride;
  if (access.outer_depth_first) {
    // Neighbours in memory are not neighbours in the tile; see kernels::lands_transposed().
    const bool square = depth.inner.box == 8 && depth.outer.box == 8;
    access.vector = square && depth.outer.vector_width(input, alignment) == 8 ? 8 : 1;
  } else {
    access.vector = (access.k_major ? depth : free).inner.vector_width(input, alignment);
  }
  access.method = bytes * access.vector >= 4 ? LoadMethod::AsyncCopy : LoadMethod::Registers;
  access.lines = (access.k_major ? free : depth).positions();
  access.vectors_per_line = (access.k_major ? depth : free).positions() / access.vector;
  access.lanes_along = choose_lanes_along(access);
  access.runs = runs_of(input, bytes, alignment, parts_of(free, depth));
  const Tiling& along = access.k_major ? depth : free;
  const TileRuns line = runs_of(input, bytes, alignment, parts_of(along, {}));
  access.warp_runs = line.bytes < int64_t{bytes} * along.positions() && access.lanes_along > 8
                         ? line
                         : access.runs;
  access.tears_sectors = bytes * access.vector == kMaxVectorBytes && access.runs.bytes > 16 &&
                         (alignment.pitch * bytes < 32 || access.runs.bytes % 32 != 0);
  // L1 joins the halves of a sector, for which L2 would otherwise be asked twice.
  access.passes_l1 = bytes * access.vector < kMaxVectorBytes || (access.tears_sectors && scope.jit);
  if (engine == Engine::Wgmma) {
    access.line_bytes = kernels::kSwizzleLineBytes;
    access.tile_bytes = static_cast<int>(round_up(capacity, access.k_major ? 8 : kSwizzleWidth)) *
                        access.line_bytes;
    if (fits_tensor_map(scope, input, free, depth, access.k_major)) {
      access.method = LoadMethod::TensorMap;
      access.tears_sectors = access.passes_l1 = false;
    }
  } else {
    access.line_bytes = kernels::padded_line_bytes(access.k_major ? depth.positions() : capacity,
                                                   bytes, access.k_major);
    access.tile_bytes = (access.k_major ? capacity : depth.positions()) * access.line_bytes;
  }
  return access;
}

bool size_grid(const Scope& scope, Candidate& candidate) {
  const int64_t slots = int64_t{scope.device.sm_count} * candidate.blocks_per_sm;
  candidate.blocks = std::min(candidate.work_items, slots);
  if (!candidate.resident) {
    return true;
  }
  const InputAccess& access = candidate.inputs[*candidate.resident];
  candidate.blocks -= slots % candidate.side(*candidate.resident).tiles();
  return scope.problem.batch.empty() && candidate.splits == 1 && candidate.work_items > slots &&
         4 * candidate.blocks >= 3 * slots && !access.lands_transposed() &&
         candidate.steps_per_split < scope.device.shared_bytes_per_sm / access.tile_bytes;
}

bool fit_shared_memory(const DeviceModel& device, Candidate& candidate) {
  // Copies that pass L1 wait there while they are in flight. A large shared memory can spare them
  // some room.
  const bool needs_l1 = (candidate.inputs[0].passes_l1 && candidate.resident != 0) ||
                        (candidate.inputs[1].passes_l1 && candidate.resident != 1);
  const int spared = needs_l1 && device.shared_bytes_per_sm > 4 * kL1RoomBytes ? kL1RoomBytes : 0;
  const int limit = (device.shared_bytes_per_sm - spared) / candidate.blocks_per_sm / 128 * 128 -
                    kReservedSharedBytes;
  const int depth = candidate.depth->positions();
  const int table_steps = static_cast<int>(
      std::min<int64_t>(candidate.steps_per_split, std::max(kDepthTableEntries / depth, 1)));
  constexpr int kEntryBytes = sizeof(int64_t);
  const int free_table =
      (candidate.rows->positions() + candidate.columns->positions()) * kEntryBytes;
  const bool gathers = candidate.inputs[0].method != LoadMethod::TensorMap ||
                       candidate.inputs[1].method != LoadMethod::TensorMap;
  const int input_table = gathers ? free_table : 0;
  const int depth_table = gathers ? 2 * table_steps * depth * kEntryBytes : 0;
  constexpr int kPipelineBarriers = (2 * kMaxStages + 1) * kEntryBytes;
  constexpr int kBarriers = kPipelineBarriers + 2 * kMaxStagingBuffers * kEntryBytes;
  constexpr int kScrapBytes = 16;
  const int resident_tile =
      candidate.resident ? candidate.inputs[*candidate.resident].tile_bytes : 0;
  const int resident = resident_tile * static_cast<int>(candidate.steps_per_split);
  const int fixed = resident + input_table + 2 * free_table + depth_table + kBarriers + kScrapBytes;
  // A swizzled resident tile, which follows the staging buffer, starts on a multiple of 1024.
  const auto staging_buffer = static_cast<int>(round_up(
      candidate.output.staging_bytes, candidate.variant.engine == Engine::Wgmma ? 1024 : 128));
  const int staging = staging_buffer * candidate.staging_buffers;
  const int stage = candidate.inputs[0].tile_bytes + candidate.inputs[1].tile_bytes - resident_tile;
  const int stages =
      std::min(kMaxStages, (limit - fixed - (candidate.overlays_stages ? 0 : staging)) / stage);
  const int buffers =
      candidate.overlays_stages ? std::max(stages * stage, staging) : stages * stage + staging;
  if (stages < 2 || buffers + fixed > limit) {
    return false;
  }
  kernels::SharedMap& shared = candidate.shared;
  shared.stages = stages;
  shared.stage_bytes = stage;
  shared.staging = candidate.overlays_stages ? 0 : stages * stage;
  shared.staging_bytes = staging_buffer;
  shared.staging_buffers = candidate.staging_buffers;
  candidate.resident_offset = buffers;
  shared.scrap = buffers + resident;
  shared.input_table = shared.scrap + kScrapBytes;
  shared.output_table = shared.input_table + input_table;
  shared.depth_table = shared.output_table + 2 * free_table;
  shared.depth_table_steps = table_steps;
  shared.barriers = shared.depth_table + depth_table;
  shared.staging_barriers = shared.barriers + kPipelineBarriers;
  candidate.shared_bytes = buffers + fixed;
  return true;
}

KernelCandidate Candidate::describe() const {
  const TileShape& shape = variant.shape;
  KernelCandidate text;
  text.tile = concat(describe_box(*rows), 'x', describe_box(*columns), 'x', describe_box(*depth));
  text.loader = concat(describe_load(inputs[0]), resident == 0 ? "-once," : ",",
                       describe_load(inputs[1]), resident == 1 ? "-once" : "");
  text.kernel = concat(variant.engine == Engine::Wgmma ? "hopper " : "gather ", shape.rows(), 'x',
                       shape.columns(), " rows=", name_of(row_input), " box=", text.tile,
                       " warps=", shape.warps_m, 'x', shape.warps_n, " blocks=", blocks_per_sm,
                       " stages=", shared.stages, overlays_stages ? "o" : "",
                       shape.store_warps != 0 ? concat(" stagings=", staging_buffers) : "",
                       " load=", text.loader, splits > 1 ? concat(" splits=", splits) : "",
                       adds_atomically ? " atomic" : "");
  text.predicted_seconds = predicted_seconds;
  return text;
}

KernelKey Candidate::key() const {
  const TileShape& shape = variant.shape;
  KernelKey key{"tile",
                {{"wgmma", variant.engine == Engine::Wgmma},
                 {"rows", shape.rows()},
                 {"columns", shape.columns()},
                 {"row_input", row_input},
                 {"warps_m", shape.warps_m},
                 {"warps_n", shape.warps_n},
                 {"blocks_per_sm", blocks_per_sm},
                 {"stages", shared.stages},
                 {"overlays", overlays_stages},
                 {"stagings", shape.store_warps != 0 ? staging_buffers : 0},
                 {"splits", splits},
                 {"atomic", adds_atomically}}};
  const std::array<const Tiling*, 3> sides = {rows.get(), columns.get(), depth.get()};
  for (std::size_t i = 0; i < sides.size(); ++i) {
    key.fields[concat("inner", i)] = sides[i]->inner.box;
    key.fields[concat("outer", i)] = sides[i]->outer.modes.empty() ? 0 : sides[i]->outer.box;
  }
  for (const int which : {0, 1}) {
    const InputAccess& access = inputs[which];
    key.fields[concat("vector", which)] =
        access.method == LoadMethod::TensorMap ? 0 : access.vector;
    key.fields[concat("resident", which)] = resident == which ? 1 : 0;
  }
  return key;
}

}  // namespace einloom::detail::tile
