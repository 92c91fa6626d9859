#include "planner/tile/launch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "planner/common/finish.hpp"
#include "planner/common/mode_writer.hpp"
#include "planner/tile/search.hpp"

namespace einloom::detail::tile {
namespace {

using kernels::u32;
using kernels::u64;

// When the inputs stay in L2 anyway, tiles that run at the same time should be neighbours in D.
int64_t band_width(const Scope& scope, const Candidate& candidate) {
  const int64_t column_tiles = candidate.columns->tiles();
  if (candidate.resident) {
    return *candidate.resident == 0 ? 1 : column_tiles;
  }
  if (scope.bytes[kA] + scope.bytes[kB] <
      std::min(scope.device.lasting_l2_bytes(), scope.bytes[kD])) {
    return candidate.output.order[0] < kColumnInner ? 1 : column_tiles;
  }
  return square_band_width(column_tiles, candidate.blocks, candidate.rows->positions(),
                           candidate.columns->positions());
}

// Wider groups leave fewer torn sectors at their edges, and fewer tiles that share inputs.
kernels::BatchGroups batch_groups(const Scope& scope, const Candidate& candidate) {
  constexpr int64_t kWidest = 24;
  const Problem& problem = scope.problem;
  const auto gains = [&](Tensor tensor) {
    const int64_t bytes =
        std::abs(problem.batch[0].stride[tensor]) * problem.bytes_per_element(tensor);
    // A sector that leaves L2 half written costs far more than one that is read twice.
    const bool shares_sectors = tensor == kD
                                    ? candidate.splits == 1 && bytes < 256 && bytes % 64 != 0
                                    : bytes < kSectorBytes;
    return shares_sectors && scope.is_large(tensor);
  };
  const bool groups = !problem.batch.empty() && (gains(kA) || gains(kB) || gains(kD));
  const int64_t leading = groups ? problem.batch[0].extent : 1;
  const int64_t width = ceil_div(leading, ceil_div(leading, kWidest));
  const int64_t entries = total_extent(problem.batch) * candidate.splits;
  const int64_t last = (entries - 1) / width;
  return {make_divisor(width), make_divisor(entries - last * width),
          make_divisor(width * candidate.rows->tiles() * candidate.columns->tiles()),
          static_cast<u64>(last)};
}

kernels::OperandLayout make_operand(const InputAccess& access, const TensorInfo& tensor) {
  kernels::OperandLayout operand{};
  operand.method = access.method;
  operand.gathered_bytes =
      access.method == LoadMethod::TensorMap ? 0 : access.vector * element_bytes(tensor.type);
  operand.vector = access.vector;
  operand.k_major = access.k_major;
  operand.outer_depth_first = access.outer_depth_first;
  operand.line_bytes = access.line_bytes;
  operand.lines = access.lines;
  operand.vectors_per_line = access.vectors_per_line;
  operand.lanes_along = make_small_divisor(access.lanes_along);
  operand.lanes_across = access.lanes_across();
  operand.through_l1 = access.passes_l1;
  operand.conjugate = tensor.conjugate();
  return operand;
}

// The box spans the leading modes of the axes, first along the tile's lines and then across them.
// Unused dimensions have extent 1, as the kernel's instruction has five.
TensorMapBuilder make_tensor_map(const Problem& problem, Tensor input, const Tiling& free,
                                 const Tiling& depth, kernels::OperandLayout& operand) {
  using kernels::AxisName;
  const bool k_major = operand.k_major != 0;
  const TiledAxis batch(problem.batch, 1);
  using Named = std::pair<AxisName, const TiledAxis*>;
  const std::array<Named, 2> of_free = {
      {{AxisName::FreeInner, &free.inner}, {AxisName::FreeOuter, &free.outer}}};
  const std::array<Named, 2> of_depth = {
      {{AxisName::DepthInner, &depth.inner}, {AxisName::DepthOuter, &depth.outer}}};
  const auto& along = k_major ? of_depth : of_free;
  const auto& across = k_major ? of_free : of_depth;
  std::array<TensorMapDimension, kernels::kTensorMapRank> dimensions{};
  dimensions.fill({1, 16, 1, 1});
  std::size_t next = 0;
  for (const auto& [name, axis] :
       {along[0], across[0], across[1], along[1], Named{AxisName::Batch, &batch}}) {
    const Modes modes = axis->modes_in(input);
    for (u32 i = 0; i < modes.size(); ++i, ++next) {
      const auto count = static_cast<u32>(axis->modes.size());
      operand.dimensions[next] = {name, modes.size() < count ? count : i};
      dimensions[next].extent = modes[i].extent;
      dimensions[next].stride_bytes = modes[i].stride[input] * 2;
      dimensions[next].box = i == 0 ? axis->box : 1;
    }
  }

  TensorMapBuilder map(TensorMapType::U16, dimensions[0].extent, kernels::kSwizzleWidth);
  for (std::size_t i = 1; i < dimensions.size(); ++i) {
    map.add_dimension(dimensions[i].extent, dimensions[i].stride_bytes, dimensions[i].box);
  }
  map.set_swizzle(TensorMapSwizzle::Bytes128).set_l2_promotion(TensorMapL2Promotion::Bytes128);
  operand.tensor_map_boxes = k_major ? 1 : ceil_div(free.inner.box, kernels::kSwizzleWidth);
  operand.tensor_map_bytes = operand.tensor_map_boxes * map.box_bytes();
  return map;
}

kernels::OutputWalk make_walk(const Candidate& candidate, int vector, int bytes, u32 threads) {
  kernels::OutputWalk walk{};
  walk.vector_bytes = vector * bytes;
  const OutputShares shares =
      output_shares(candidate, candidate.output, vector, static_cast<int>(threads));
  const std::array<int, 4> position_step = {1, candidate.rows->inner.box, 1 << 16,
                                            candidate.columns->inner.box << 16};
  for (std::size_t i = 0; i < kernels::kOutputDigits; ++i) {
    const TileAxis which = candidate.output.order[i];
    const int unit = i == 0 ? vector : 1;
    walk.digits[i] = {make_small_divisor(shares.lanes[i]),
                      make_small_divisor(ceil_div(shares.counts[i], shares.lanes[i])),
                      static_cast<u32>(shares.counts[i]),
                      static_cast<u32>(position_step[which] * unit),
                      static_cast<u32>(candidate.output.staging_step[which] * unit)};
  }
  auto* run = std::max_element(
      std::begin(walk.digits), std::end(walk.digits),
      [](const auto& left, const auto& right) { return left.rounds.value < right.rounds.value; });
  walk.run = *run;
  run->rounds = make_small_divisor(1);
  walk.rounds = shares.rounds / walk.run.rounds.value;
  walk.threads_below_run = make_small_divisor(std::accumulate(
      shares.lanes.begin(), shares.lanes.begin() + (run - walk.digits), 1, std::multiplies<>()));
  return walk;
}

kernels::OutputLayout make_output(const Scope& scope, const Candidate& candidate) {
  const OutputAccess& access = candidate.output;
  const int bytes = scope.problem.bytes_per_element(kD);
  const int c_vector = std::min(
      access.vector, candidate.axis(access.order[0]).vector_width(kC, scope.alignments[kC]));
  const auto side = [&](TileAxis inner, TileAxis outer) {
    const int step = access.staging_step[inner];
    return kernels::StagingSide{
        static_cast<u32>(step),
        static_cast<u32>(access.staging_step[outer] - candidate.axis(inner).box * step)};
  };
  return {.load_c = make_walk(candidate, c_vector, bytes, candidate.variant.shape.math_threads()),
          .store_d = make_walk(candidate, access.vector, bytes, candidate.storing_threads()),
          .rows = side(kRowInner, kRowOuter),
          .columns = side(kColumnInner, kColumnOuter),
          .twist = access.twist,
          .pairing = access.pairing,
          .conjugate_c = scope.problem.tensors[kC].conjugate(),
          .overlays_stages = candidate.overlays_stages};
}

using TensorMaps = std::vector<std::optional<TensorMapBuilder>>;

kernels::TileLayout make_layout(const Scope& scope, const Candidate& candidate, TensorMaps& maps) {
  const Problem& problem = scope.problem;
  kernels::TileLayout layout{};
  ModeWriter writer(problem, candidate.row_input, layout.modes);
  if (candidate.splits > 1 && !candidate.adds_atomically) {
    writer.pack_output(element_bytes(scope.arithmetic.sum_type));
  }
  layout.rows = writer.append(*candidate.rows);
  layout.columns = writer.append(*candidate.columns);
  layout.batch = writer.append(problem.batch);
  layout.depth = writer.append(*candidate.depth);
  layout.wide = writer.wide() || candidate.work_items >= kNarrowLimit;
  layout.schedule = make_schedule({candidate.rows->tiles(), candidate.columns->tiles(),
                                   total_extent(problem.batch), candidate.splits},
                                  band_width(scope, candidate), candidate.depth->tiles(),
                                  candidate.steps_per_split);
  layout.may_be_gauged = problem.formula.is_gauged;
  layout.batch_groups = batch_groups(scope, candidate);
  layout.schedule.adds_atomically = candidate.adds_atomically;
  layout.schedule.split_bytes = writer.packed_bytes();
  layout.output = make_output(scope, candidate);
  layout.shared = candidate.shared;
  layout.shared.depth_table_row = make_small_divisor(layout.depth.positions);

  for (const int which : {0, 1}) {
    const Tensor input = candidate.input(which);
    kernels::OperandLayout& operand = layout.operands[which];
    operand = make_operand(candidate.inputs[which], problem.tensors[input]);
    if (candidate.resident == which) {
      operand.offset = candidate.resident_offset;
      operand.resident_tile_bytes = candidate.inputs[which].tile_bytes;
    } else if (which == 1 && !candidate.resident) {
      operand.offset = candidate.inputs[0].tile_bytes;
    }
    (which == 0 ? layout.rows : layout.columns).stays =
        candidate.resident == which ||
        (candidate.side(which).tiles() == 1 && problem.batch.empty() && candidate.splits == 1);
    if (operand.method == LoadMethod::TensorMap) {
      maps[which] =
          make_tensor_map(problem, input, candidate.side(which), *candidate.depth, operand);
    }
  }
  const bool threads_read_stages = candidate.variant.engine != Engine::Wgmma ||
                                   lands_transposed(layout.operands[0]) ||
                                   lands_transposed(layout.operands[1]);
  layout.shared.releasing_lanes = threads_read_stages ? kernels::kWarpSize : 1;
  return layout;
}

// Adds the partial sums that the candidate leaves; without any, computes beta * C.
Launch finish_of(const Scope& scope, const Candidate& candidate) {
  const Problem& problem = scope.problem;
  const bool split = candidate.splits > 1 && !candidate.adds_atomically;
  Modes modes;
  const auto append = [&](const Modes& more) { modes.append(more.begin(), more.end()); };
  if (split) {
    for (const TileAxis which : {kRowInner, kRowOuter, kColumnInner, kColumnOuter}) {
      append(candidate.axis(which).modes);
    }
    append(problem.batch);
  } else {
    modes = problem.output_modes();
  }
  return finish_launch(problem, scope.arithmetic.sum_type, modes, split ? candidate.splits : 0,
                       scope.device);
}

void clear_sizes(std::vector<u32>& words) {
  kernels::TileLayout layout;
  std::memcpy(&layout, words.data(), sizeof(layout));
  kernels::clear_sizes(layout);
  words = words_of(layout);
}

// Returns the alignments that the kernel needs of the tensors' origins.
PerTensor<int> add_launches(const Scope& scope, const Candidate& candidate, Calls calls,
                            std::vector<Launch>& launches) {
  const auto add_finish = [&] {
    launches.emplace_back(finish_of(scope, candidate)).serves = calls;
  };
  TensorMaps maps(2);
  const kernels::TileLayout layout = make_layout(scope, candidate, maps);
  if (candidate.adds_atomically) {
    add_finish();
  }
  Launch& launch =
      launches.emplace_back(Launch{.kernel = spec_of(candidate.variant),
                                   .blocks = static_cast<unsigned>(candidate.blocks),
                                   .threads = candidate.variant.shape.threads(),
                                   .shared_bytes = static_cast<unsigned>(candidate.shared_bytes),
                                   .layout = words_of(layout),
                                   .addresses = addresses_with_rows(candidate.row_input),
                                   .serves = calls,
                                   .tensor_maps = std::move(maps)});
  if (scope.jit) {
    launch.kernel.constant_layout = launch.layout;
  } else if (calls == kAlignedCalls) {
    launch.clear_sizes = clear_sizes;
  }
  if (layout.schedule.split_bytes != 0) {
    launch.addresses[kD] = Address::Scratch;
    add_finish();
  }
  PerTensor<int> alignments = {1, 1, 1, 1};
  for (const int which : {0, 1}) {
    const kernels::OperandLayout& operand = layout.operands[which];
    alignments[candidate.input(which)] = operand.method == LoadMethod::TensorMap
                                             ? kMaxVectorBytes
                                             : static_cast<int>(operand.gathered_bytes);
  }
  if (candidate.splits == 1) {
    alignments[kC] = static_cast<int>(layout.output.load_c.vector_bytes);
    alignments[kD] = static_cast<int>(layout.output.store_d.vector_bytes);
  }
  return alignments;
}

Candidate for_unaligned(const Scope& unaligned, const SummationOrder& order,
                        const Candidate& candidate, bool jit) {
  // Single 16-bit elements pass through registers, which favours other shapes.
  if (!jit && !is_16_bit(unaligned.problem.type(kA))) {
    if (std::optional<Candidate> alike = realigned(unaligned, candidate)) {
      return std::move(*alike);
    }
  }
  return likely_candidate(unaligned, order);
}

}  // namespace

void add_step(const Piece& pass, const Scope& scope, const SummationOrder& order,
              const Candidate& candidate, Draft& draft) {
  const Scope unaligned(scope.problem, scope.device, false, false);
  GpuStep& step = draft.add_step(pass, {});
  step.alignments = add_launches(scope, candidate, kAlignedCalls, step.launches);
  add_launches(unaligned, for_unaligned(unaligned, order, candidate, scope.jit), kUnalignedCalls,
               step.launches);
  step.launches.emplace_back(finish_of(scope, candidate)).serves = kCallsWithoutInputs;
}

}  // namespace einloom::detail::tile
